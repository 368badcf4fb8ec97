#pragma once

#include "models/scheduling/settings.hpp"

namespace rehearse {

struct EnsembleRun {
  std::string name;
  double tasks = 0;
  int dispatchers = 1;
  Seconds duration;
  double busy_share = 0;  ///< Of its slots.
};

/// Runs the tasks of a job that has an ensemble and its `gpus`. Each dispatcher starts one task at a time.
EnsembleRun run_ensemble(const ListedJob& job, int gpus_per_node, int seed);

}  // namespace rehearse
