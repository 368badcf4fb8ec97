#pragma once

#include <cstdint>
#include <vector>

#include "analysis/results/study.hpp"
#include "analysis/runs/run.hpp"
#include "scenarios/scenario.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// A predicted value and, if asked for, how it moves with the constants.
struct Estimate {
  double value = 0;
  std::vector<Sensitivity> sensitivities;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value, sensitivities);
  }
};

struct Prediction {
  Status status = Status::ok;
  Notes notes;  ///< First the reason, if the status is not `ok`.
  Estimate step_s;
  std::vector<Estimate> stages_s;  ///< Of an RL step, by `Stage`.
  Seconds low;
  Seconds high;
  double difficulty = 1;
  Bytes allocated;
  Estimate reading_gib;  ///< The kind of memory figure that the run has measured; 0 if it has none.
  Estimate fullness;     ///< Memory needed over capacity.
  Lineage gpu;
  Lineage framework;  ///< Of RL, the RL framework's, without its release.

  [[nodiscard]] bool simulated() const { return status == Status::ok || status == Status::does_not_fit; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(status, notes, step_s, stages_s, low, high, difficulty, allocated, reading_gib, fullness, gpu,
            framework);
  }
};

/// What a prediction says besides its values.
enum class Detail : std::uint8_t {
  values,
  sensitivities,
  shared_sensitivities,  ///< For the built-in constants, where RL runs must leave the hardware's alone.
};

/// Simulates in this process, which can then never simulate again.
Prediction predict_training(const Scenario& scenario, Detail detail, std::optional<MemoryReading> reading);
Prediction predict_rl(const Scenario& scenario, Detail detail);

/// The part of a prediction that every result has.
Prediction prediction_of(const Result& result);

}  // namespace rehearse
