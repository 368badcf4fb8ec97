#include "models/serving/arrival_times.hpp"

#include <boost/random/gamma_distribution.hpp>

#include <cmath>
#include <numbers>
#include <numeric>

namespace rehearse {
namespace {

std::size_t entries_used(const RequestClass& own) {
  return std::min<std::size_t>(own.trace->recorded->entries.size(), own.count.value_or(kMostRequests));
}

std::optional<double> recorded_rate(const RequestClass& own) {
  const std::size_t count = entries_used(own);
  const Seconds span = own.trace->recorded->entries[count - 1].at;
  return span > Seconds() ? std::optional(static_cast<double>(count) / span.value()) : std::nullopt;
}

// A swing starts at the trough. Given levels each hold for an equal part of the period.
std::vector<double> levels_of(const DailyCurve& curve) {
  constexpr int kSlots = 288;
  std::vector<double> levels = curve.levels;
  for (int slot = 0; curve.swing && slot < kSlots; ++slot)
    levels.push_back(
        std::lerp(1.0, *curve.swing, (1 - std::cos(2 * std::numbers::pi * (slot + 0.5) / kSlots)) / 2));
  const double mean = std::accumulate(levels.begin(), levels.end(), 0.0) / static_cast<double>(levels.size());
  for (double& level : levels) level /= mean;
  return levels;
}

}  // namespace

std::optional<double> rate_of(const RequestClass& own, double load_factor) {
  std::optional<double> rate = own.per_s;
  if (own.trace && !own.concurrency && (!rate || !recorded_rate(own))) rate = recorded_rate(own);
  return rate ? std::optional(*rate * load_factor) : std::nullopt;
}

double sessions_of(const RequestClass& own, double load_factor) {
  const double most = own.trace ? static_cast<double>(entries_used(own)) : own.count.value_or(kMostRequests);
  const std::optional<double> rate = rate_of(own, load_factor);
  if (!rate || !own.duration) return most;
  return own.trace || own.count ? std::min(most, *rate * own.duration->value())
                                : *rate * own.duration->value();
}

ArrivalTimes::ArrivalTimes(const RequestClass& own, double load_factor, RandomStream random)
    : own_(own), rate_(rate_of(own, load_factor)), random_(random) {
  if (own.trace && rate_) trace_speed_ = *rate_ / recorded_rate(own).value();
  if (own.daily) levels_ = levels_of(*own.daily);
}

/// The time by which so many more arrivals are expected.
Seconds ArrivalTimes::after(double arrivals) {
  Seconds gap(arrivals / rate_.value());  // At the mean rate.
  if (levels_.empty()) return last_ + gap;
  const Seconds period = own_.daily->period;
  const Seconds width = period / static_cast<double>(levels_.size());
  const double periods = std::floor(gap / period);
  gap -= periods * period;
  slot_ += static_cast<std::int64_t>(periods) * std::ssize(levels_);
  for (Seconds time = last_ + periods * period;; time = width * static_cast<double>(++slot_)) {
    const double level = levels_[slot_ % std::ssize(levels_)];
    const Seconds left = (width * static_cast<double>(slot_ + 1) - time) * level;
    if (gap < left) return time + gap / level;
    gap -= left;
  }
}

// As in vLLM's client, gaps have a gamma distribution whose shape is the burstiness.
Seconds ArrivalTimes::next() {
  const std::size_t index = count_++;
  if (index >= (own_.trace ? entries_used(own_) : own_.count.value_or(kMostRequests))) return kNever;
  if (own_.trace) {
    last_ = own_.trace->recorded->entries[index].at / trace_speed_;
  } else if (rate_ && (index > 0 || own_.daily)) {
    const double shape = own_.burstiness;
    last_ = after(own_.arrivals == ArrivalGaps::even
                      ? 1
                      : boost::random::gamma_distribution<>(shape, 1 / shape)(random_));
  }
  return last_ < own_.duration.value_or(kNever) ? last_ : kNever;
}

}  // namespace rehearse
