#include <cmath>

#include "models/serving/scaling/scaling.hpp"
#include "sim/quantile.hpp"

namespace rehearse {
namespace {

using History = std::span<const LoadSample>;

constexpr std::ptrdiff_t kLevelPeriods = 4;

/// The mean rate of the few periods before `end`.
double level_before(History history, std::ptrdiff_t end) {
  const std::ptrdiff_t start = std::max<std::ptrdiff_t>(0, end - kLevelPeriods);
  double sum = 0;
  for (std::ptrdiff_t period = start; period < end; ++period) sum += history[period].requests_per_s;
  return sum / static_cast<double>(end - start);
}

/// From the periods before `end`: the level moves as it did a season ago, or else goes on as it has gone
/// lately.
double forecast(History history, std::ptrdiff_t end, std::ptrdiff_t ahead, std::ptrdiff_t season) {
  constexpr std::ptrdiff_t kTrendPeriods = 20;
  const double level = level_before(history, end);
  const std::ptrdiff_t reach = ahead + kLevelPeriods / 2;
  if (end > season && reach <= season) {
    double highest = 0;
    for (std::ptrdiff_t step = 1; step <= reach + kLevelPeriods / 2 && step <= season; ++step)
      highest = std::max(highest, level_before(history, end - season + step));
    return level + highest - level_before(history, end - season);
  }
  if (end <= kTrendPeriods) return level;
  return level +
         (level - level_before(history, end - kTrendPeriods)) * static_cast<double>(reach) / kTrendPeriods;
}

}  // namespace

// Minimising the expected cost of replicas and of shortfalls comes to providing for a quantile. The
// forecast's distribution is that of its own recent errors.
std::vector<int> scale_by_forecast(const ScalingView& view) {
  constexpr std::ptrdiff_t kErrorsKept = 60;
  const History history = view.history;
  const auto ahead = static_cast<std::ptrdiff_t>(std::ceil(view.lead / view.settings.period)) + 1;
  const auto season = static_cast<std::ptrdiff_t>(std::round(view.settings.season / view.settings.period));
  std::vector<double> errors{0};
  for (std::ptrdiff_t end = std::max<std::ptrdiff_t>(1, std::ssize(history) - ahead - kErrorsKept);
       end + ahead <= std::ssize(history); ++end)
    errors.push_back(history[end + ahead - 1].requests_per_s - forecast(history, end, ahead, season));
  std::ranges::sort(errors);
  const double expected =
      forecast(history, std::ssize(history), ahead, season) + quantile_of(errors, view.settings.quantile);
  return sizes_for(view, std::max(expected, history.back().requests_per_s));
}

}  // namespace rehearse
