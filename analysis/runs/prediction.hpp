#pragma once

#include <vector>

#include "analysis/results/study.hpp"
#include "analysis/runs/run.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

struct Prediction {
  Status status = Status::ok;
  Notes notes;  ///< First the reason, if the status is not `ok`.
  Estimate step_s;
  std::vector<Estimate> stages_s;           ///< Of an RL step, by `Stage`.
  std::map<std::string, Estimate> serving;  ///< In place of a step: latencies and throughput, by their names.
  Seconds low;                              ///< Of the step, or of the time per token.
  Seconds high;
  double difficulty = 1;
  Bytes allocated;
  Estimate reading_gib;  ///< The kind of memory figure that the run has measured; 0 if it has none.
  Estimate fullness;     ///< Memory needed over capacity.
  Lineage gpu;
  Lineage framework;  ///< Of RL, the RL framework's, without its release.

  [[nodiscard]] bool simulated() const { return status == Status::ok || status == Status::does_not_fit; }
};

}  // namespace rehearse
