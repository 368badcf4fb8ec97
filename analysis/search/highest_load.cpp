#include "analysis/search/highest_load.hpp"

#include <fmt/format.h>

#include <cmath>

#include "sim/values/quantity_text.hpp"

namespace rehearse {

std::string LoadTrial::setting() const { return fmt::format("serving.load_factor={:g}", factor); }

LoadTrial try_load(Simulator& simulator, const Node& document, std::vector<std::string> settings,
                   double factor) {
  LoadTrial trial{parse_number(fmt::format("{:.3g}", std::clamp(factor, 1e-6, 1e6))).value()};
  settings.push_back(trial.setting());
  trial.simulated = simulator.simulate(document, settings);
  if (trial.simulated.status == Status::error)
    throw SimulationError(fmt::format("with {}: {}", fmt::join(settings, " "), trial.simulated.reason));
  return trial;
}

LoadTrial highest_load(Simulator& simulator, const Node& document, const std::vector<std::string>& settings,
                       double guess) {
  constexpr double kResolution = 1.03;
  constexpr double kFurthest = 100;
  const auto at = [&](double factor) { return try_load(simulator, document, settings, factor); };
  LoadTrial low = at(guess);
  double high = HUGE_VAL;
  for (double step = 1.15; !low.meets_targets(); step *= step) {
    if (low.simulated.status != Status::ok || low.factor < guess / kFurthest || low.factor <= 1e-6)
      return low;
    high = low.factor;
    low = at(high / step);
  }
  for (double step = 1.15; high > kResolution * low.factor && low.factor < std::min(1e6, guess * kFurthest);
       step *= step) {
    const double factor = std::isinf(high) ? low.factor * step : std::sqrt(low.factor * high);
    LoadTrial next = at(factor);
    // More clients can stop adding anything long before a target is missed.
    if (next.meets_targets() && next.rate_per_gpu() > low.rate_per_gpu()) {
      low = std::move(next);
    } else {
      high = factor;
    }
  }
  return low;
}

}  // namespace rehearse
