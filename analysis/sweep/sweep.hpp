#pragma once

#include "analysis/progress.hpp"
#include "analysis/results/result_file.hpp"
#include "analysis/sweep/fingerprint.hpp"

namespace rehearse {

struct SweepRequest {
  Node document;
  Grid grid;
  SweepInputs inputs;
  Shard shard;
  int jobs = 0;
  std::optional<Seconds> timeout;  ///< Of one point, by the wall clock.
};

/// Refuses a grid that cannot be applied to the scenario, before any point is simulated.
void check_sweep(const SweepRequest& request);

/// Simulates the points that neither `out` nor its journal has, and writes `out`. It forks workers, so
/// call it before starting threads.
Study sweep(const SweepRequest& request, const OutputFile& out, const ProgressReport& report);

/// Writes a sweep's file, with findings that depend only on its points. Returns the study with them.
Study write_sweep(const OutputFile& out, Study study, std::size_t rows, const PointSource& source);

/// Refuses shards that are missing, repeated, or of different studies.
Study merge(const std::vector<std::string>& shards, const OutputFile& out);

}  // namespace rehearse
