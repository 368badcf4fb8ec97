#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/runs/run.hpp"
#include "scenarios/importers/benchmarks.hpp"

namespace rehearse {

/// What a user has measured, as the command line names it.
struct MeasuredFiles {
  /// Tables of runs and of benchmarks, logs, scenarios and jobs, told apart by content. A scenario or a job
  /// stands for the logs after it.
  std::vector<std::string> paths;
  std::vector<std::string> settings;  ///< For those scenarios, and those that logs hold.
  std::vector<Seconds> times;         ///< Of the scenarios that no log follows, in their order.
  std::optional<Nic> nic;             ///< Of the nodes in nccl-tests logs.
};

struct Measurements {
  std::vector<BenchmarkSeries> benchmarks;
  std::vector<Run> runs;
};

/// Refuses an option that applies to none of the files.
Measurements read_measurements(const MeasuredFiles& files, const Catalogue& catalogue, Notes& notes);

}  // namespace rehearse
