#include "models/serving/monitor.hpp"

#include <utility>

namespace rehearse {
namespace {

using I = ServingInterval;

constexpr std::array kLevels{&I::waiting, &I::in_flight, &I::cache_share, &I::gpus};
constexpr std::array kCounts{&I::arrived, &I::ended, &I::attained};
constexpr Seconds kLongestRun = 1e6 * kYear;  // So that a run which stalls still ends.
constexpr int kReadings = 4;
constexpr std::size_t kMostIntervals = 160;

ServingInterval joined(const ServingInterval& first, ServingInterval second) {
  for (const auto level : kLevels) second.*level = (first.*level + second.*level) / 2;
  for (const auto count : kCounts) second.*count += first.*count;
  return second;
}

}  // namespace

Monitor::Monitor(Engine& engine, std::function<ServingInterval()> read)
    : engine_(engine), read_(std::move(read)), start_(engine.now()), gap_(1.0 / 16) {
  await_reading();
}

void Monitor::await_reading() {
  next_ = engine_.after(gap_, [this] {
    take_reading();
    if (readings_ == kReadings) close_interval();
    if (engine_.now() < kLongestRun) await_reading();
  });
}

void Monitor::take_reading() {
  const ServingInterval levels = read_();
  for (const auto level : kLevels) current.*level += levels.*level;
  ++readings_;
}

void Monitor::close_interval() {
  for (const auto level : kLevels) current.*level /= readings_;
  readings_ = 0;
  current.end = engine_.now() - start_;
  intervals_.push_back(std::exchange(current, {}));
  if (intervals_.size() < kMostIntervals) return;
  for (std::size_t pair = 0; 2 * pair < kMostIntervals; ++pair)
    intervals_[pair] = joined(intervals_[2 * pair], intervals_[2 * pair + 1]);
  intervals_.resize(kMostIntervals / 2);
  gap_ *= 2;
}

std::vector<ServingInterval> Monitor::finish() {
  engine_.cancel(next_);
  take_reading();
  close_interval();
  return std::move(intervals_);
}

}  // namespace rehearse
