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
  std::map<std::string, ModelError> errors;
  Bytes allocated;
  Estimate reading_gib;  ///< The kind of memory figure that the run has measured; 0 if it has none.
  Estimate fullness;     ///< Memory needed over capacity.

  /// From an earlier prediction of the same run.
  void take_sensitivities(Prediction& earlier) {
    step_s.sensitivities = std::move(earlier.step_s.sensitivities);
    for (std::size_t stage = 0; stage < stages_s.size(); ++stage)
      stages_s[stage].sensitivities = std::move(earlier.stages_s[stage].sensitivities);
    for (auto& [name, estimate] : serving)
      estimate.sensitivities = std::move(earlier.serving[name].sensitivities);
  }

  [[nodiscard]] bool simulated() const { return status == Status::ok || status == Status::does_not_fit; }
};

}  // namespace rehearse
