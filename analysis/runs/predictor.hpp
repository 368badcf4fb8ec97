#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/progress.hpp"
#include "analysis/runs/prediction.hpp"
#include "analysis/simulator.hpp"

namespace rehearse {

/// Simulates many runs in parallel. The results do not depend on the number of workers.
class Predictor {
 public:
  /// Forks the workers, so create it before any thread. 0 jobs means one for each core.
  Predictor(const Catalogue& catalogue, int jobs, ProgressReport report);

  /// `profile` goes on top of the catalogue's constants.
  std::vector<Prediction> predict(const std::vector<const Run*>& runs, const Profile& profile,
                                  Detail detail = Detail::values);

  /// Calls `work` for each index below `count`, on the workers' threads.
  void for_each(std::size_t count, const std::function<void(std::size_t)>& work) const {
    simulator_.for_each(count, work);
  }

  /// For the report: so many runs are still to be predicted, at most.
  void expect(std::size_t runs) { progress_.all = progress_.done + runs; }
  /// So many of those turn out not to be needed.
  void forgo(std::size_t runs) { progress_.all -= std::min(runs, progress_.all - progress_.done); }

 private:
  Simulator simulator_;
  ProgressReport report_;
  Progress progress_;
};

std::vector<const Run*> addresses_of(const std::vector<Run>& runs);

}  // namespace rehearse
