// The two policies that balance generation against training. Both go by the steps that they have seen, and
// differ in how they expect those to scale.
#include <algorithm>
#include <cmath>

#include "models/rl/reallocation/policy.hpp"

namespace rehearse {
namespace {

/// The work of each side of a step, in any unit, as if the other side never held it up.
struct SideWork {
  double training = 0;
  double generation = 0;
};

using Scaling = std::function<SideWork(int generators, double response_tokens)>;

/// What some steps say about other splits.
class StepsSeen {
 public:
  // While the trainer hardly waits, only the replicas' busy share shows what generation needs. They are also
  // busy with thin batches, so it needs somewhat less.
  StepsSeen(const ReallocationView& view, std::span<const StepSeen> steps, const Scaling& scaling)
      : scaling_(scaling), sharpness_(view.overlaps ? std::min(view.period * view.period, 16) : 1) {
    constexpr double kNeededOfBusy = 0.9;
    const double share = 1 / static_cast<double>(steps.size());
    double busy = 0;
    for (const StepSeen& step : steps) {
      seen_.training += step.training.value() * share;
      time += (step.training + step.waiting) * share;
      busy += step.generators_busy * share;
      tokens_ += step.response_tokens * share;
    }
    seen_.generation =
        time.value() * std::pow(1 - std::pow(seen_.training / time.value(), sharpness_), 1 / sharpness_);
    if (view.overlaps) seen_.generation = std::max(kNeededOfBusy * busy * time.value(), seen_.generation);
    here_ = scaling(view.generators, tokens_);
  }

  /// The share of a step that this split would save.
  [[nodiscard]] double gain(int generators) const {
    const SideWork there = scaling_(generators, tokens_);
    return 1 - step_of({seen_.training * there.training / here_.training,
                        seen_.generation * there.generation / here_.generation}) /
                   step_of(seen_);
  }

  Seconds time;

 private:
  // Sides that overlap still hold each other up by chance, and the more so the less may be queued between
  // them. So a step lies between the longer side and the sum.
  [[nodiscard]] double step_of(SideWork work) const {
    return std::pow(std::pow(work.training, sharpness_) + std::pow(work.generation, sharpness_),
                    1 / sharpness_);
  }

  const Scaling& scaling_;
  double sharpness_;
  double tokens_ = 0;
  SideWork seen_;
  SideWork here_;
};

/// Whole periods since the first step and since the last move, two at most.
int settled_periods(const ReallocationView& view) {
  int steps = 0;
  for (auto step = view.history.rbegin(); steps + 1 < std::ssize(view.history) && steps < 2 * view.period;
       ++step, ++steps) {
    if (step->generators != view.generators || std::next(step)->generators != view.generators) break;
  }
  return steps / view.period;
}

// Steps vary by chance, so a small gain must show in two periods. The first period after a move gains
// nothing.
Reallocation best_move(const ReallocationView& view, std::span<const int> options, double margin,
                       const Scaling& scaling) {
  constexpr double kBeyondChance = 0.15;
  const int periods = settled_periods(view);
  if (periods == 0) return {};
  const StepsSeen latest(view, view.history.last(view.period), scaling);
  const StepsSeen earlier(view, view.history.last(1L * periods * view.period).first(view.period), scaling);
  const int best =
      std::ranges::max(options, {}, [&latest](int generators) { return latest.gain(generators); });
  const double gain = latest.gain(best);
  const bool shows = gain > std::max(margin, kBeyondChance) ||
                     (periods == 2 && earlier.gain(best) > 0 && gain + earlier.gain(best) > 2 * margin);
  const Seconds saved = gain * latest.time * (view.steps - view.step - view.period);
  if (gain <= 0 || !shows) return {};
  return {saved > 2 * view.estimate(best, 1).value().move ? std::optional(best) : std::nullopt};
}

}  // namespace

// More replicas do not shorten the longest rollouts, so generation gains less than in proportion.
std::function<Reallocate> reallocate_by_queue(const PolicyParameters& parameters) {
  return [margin = parameters.at("margin")](const ReallocationView& view) {
    const auto here = std::ranges::lower_bound(view.options, view.generators);
    const std::span<const int> next(here - (here != view.options.begin() ? 1 : 0),
                                    here + std::min<std::ptrdiff_t>(2, view.options.end() - here));
    return best_move(view, next, margin, [&view](int generators, double /*response_tokens*/) {
      return SideWork{1.0 / (view.generators + view.trainers - generators),
                      std::pow(std::max(1, generators - view.absent), view.overlaps ? -0.75 : -0.5)};
    });
  };
}

std::function<Reallocate> reallocate_by_estimate(const PolicyParameters& parameters) {
  return [margin = parameters.at("margin")](const ReallocationView& view) {
    return best_move(view, view.options, margin, [&view](int generators, double response_tokens) {
      const SplitEstimate estimate = view.estimate(generators, response_tokens).value();
      return SideWork{estimate.training.value(), estimate.generation.value()};
    });
  };
}

}  // namespace rehearse
