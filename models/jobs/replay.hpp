#pragma once

#include "models/jobs/floor.hpp"
#include "models/jobs/load_curve.hpp"

namespace rehearse {

struct ReplayOutcome {
  std::vector<JobRun> runs;
  FloorTotals totals;
  LoadCurve load;
  std::map<std::string, std::vector<int>> rejected;  ///< The jobs, by reason.
  std::vector<int> abandoned;                        ///< Stopped too often, or left waiting for ever.
  std::size_t longest_queue = 0;
};

/// Runs every job. At each instant, jobs first end, then arrive, then start. It needs no engine: what has
/// flows is asked of `models`.
ReplayOutcome replay(const SharedCluster& shared);

}  // namespace rehearse
