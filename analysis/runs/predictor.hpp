#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "analysis/runs/run.hpp"
#include "sim/isolation.hpp"

namespace rehearse {

enum class Status : std::uint8_t { ok, does_not_fit, invalid, error };

inline const auto& names_of(Status /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"ok", "does_not_fit", "invalid", "error"});
  return kNames;
}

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
  Seconds low;
  Seconds high;
  double difficulty = 1;
  Bytes allocated;
  Estimate reading_gib;  ///< The kind of memory figure that the run has measured; 0 if it has none.
  Estimate fullness;     ///< Memory needed over capacity.
  Lineage gpu;
  Lineage framework;

  [[nodiscard]] bool simulated() const { return status == Status::ok || status == Status::does_not_fit; }

  template <class Archive>
  void serialize(Archive& archive) {
    archive(status, notes, step_s, low, high, difficulty, allocated, reading_gib, fullness, gpu, framework);
  }
};

/// Simulates many runs in parallel. The results do not depend on the number of workers.
class Predictor {
 public:
  enum class Detail : std::uint8_t { values, sensitivities };

  /// Forks the workers, so create it before any thread. 0 jobs means one for each core.
  Predictor(const Catalogue& catalogue, int jobs);

  /// `profile` goes on top of the catalogue's constants.
  std::vector<Prediction> predict(const std::vector<const Run*>& runs, const Profile& profile,
                                  Detail detail = Detail::values);

 private:
  WorkerPool workers_;
};

std::vector<const Run*> addresses_of(const std::vector<Run>& runs);

}  // namespace rehearse
