#pragma once

#include "analysis/simulator.hpp"

namespace rehearse {

/// Of a serving scenario.
inline bool is_within_targets(const Simulated& simulated) {
  return simulated.status == Status::ok && (*simulated.result)["meets_targets"] > 0;
}

/// A serving scenario at one `load_factor`.
struct LoadTrial {
  double factor = 0;
  Simulated simulated;

  [[nodiscard]] bool meets_targets() const { return is_within_targets(simulated); }

  /// Only if it has a result.
  [[nodiscard]] double rate_per_gpu() const { return (*simulated.result)["load_per_gpu_s"]; }
  [[nodiscard]] std::string setting() const;
};

/// Throws if the simulation crashes. The factor is rounded to three digits.
LoadTrial try_load(Simulator& simulator, const Node& document, std::vector<std::string> settings,
                   double factor);

/// Bisects for the highest load that meets the targets, to 3%. If none does down to a hundredth of `guess`,
/// it gives the lowest that it tried.
LoadTrial highest_load(Simulator& simulator, const Node& document, const std::vector<std::string>& settings,
                       double guess);

}  // namespace rehearse
