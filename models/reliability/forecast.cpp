#include "models/reliability/forecast.hpp"

#include <boost/math/distributions/normal.hpp>

#include <algorithm>
#include <cmath>

namespace rehearse {

Forecast forecast(const Campaign& campaign, const Reliability& settings, int seed, double deviation) {
  constexpr int kEventBudget = 10'000'000;
  Forecast all{live(campaign, settings, {.seed = seed, .milestones = true})};
  if (all.own.ending != Ending::finished) return all;
  constexpr int kEventsOfADecision = 100;
  const auto affordable = static_cast<int>(
      kEventBudget / (all.own.events + 1L * kEventsOfADecision * all.own.decisions + campaign.whole.nodes));
  const int seeds = std::clamp(affordable, 1, settings.seeds);
  const auto duration_of = [](const History& run) {
    return run.ending == Ending::finished ? run.duration() : kNever;
  };
  SpentTime spent;
  int finished = 0;
  for (int index = 0; index < seeds; ++index) {
    const auto next_seed = static_cast<int>(static_cast<unsigned>(seed) + index);
    const History history = live(campaign, settings, {.seed = next_seed});
    all.durations.push_back(duration_of(history));
    if (history.ending == Ending::finished) {
      spent += history.spent;
      all.mean_failures += (history.failures - all.mean_failures) / ++finished;
    }
  }
  // The errors are spread evenly over their distribution. With few seeds, each meets several.
  const int trials = std::max(seeds, std::min(20, affordable + 4));
  for (int index = 0; index < trials; ++index) {
    const double error = boost::math::quantile(boost::math::normal(), (index + 0.5) / trials) * deviation;
    const auto next_seed = static_cast<int>(static_cast<unsigned>(seed) + index % seeds);
    all.uncertain.push_back(duration_of(live(campaign, settings, {next_seed, std::exp(error)})));
  }
  all.mean_goodput = spent[Spent::productive] / spent.total();
  std::ranges::sort(all.durations);
  std::ranges::sort(all.uncertain);
  return all;
}

}  // namespace rehearse
