#include "sim/timer_queue.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace rehearse {
namespace {

constexpr auto kLater = [](const auto& a, const auto& b) {
  if (a.time != b.time) return a.time > b.time;
  return std::tie(a.tie_break, a.timer.serial) > std::tie(b.tie_break, b.timer.serial);
};

}  // namespace

Timer TimerQueue::add(Seconds time, TieBreak tie_break, Callback callback) {
  if (free_slots_.empty()) {
    free_slots_.push_back(static_cast<std::uint32_t>(slots_.size()));
    slots_.emplace_back();
  }
  const Timer timer{free_slots_.back(), ++added_};
  free_slots_.pop_back();
  slots_[timer.slot] = {timer.serial, std::move(callback)};
  heap_.push_back({time, tie_break, timer});
  std::ranges::push_heap(heap_, kLater);
  return timer;
}

bool TimerQueue::is_pending(Timer timer) const {
  return timer.serial != 0 && timer.slot < slots_.size() && slots_[timer.slot].serial == timer.serial;
}

TimerQueue::Callback TimerQueue::remove(Timer timer) {
  Callback callback = std::exchange(slots_[timer.slot], {}).callback;
  free_slots_.push_back(timer.slot);
  while (!heap_.empty() && !is_pending(heap_.front().timer)) {
    std::ranges::pop_heap(heap_, kLater);
    heap_.pop_back();
  }
  return callback;
}

void TimerQueue::cancel(Timer timer) {
  if (!is_pending(timer)) return;
  remove(timer);
  if (heap_.size() <= 2 * size()) return;
  std::erase_if(heap_, [this](const Entry& entry) { return !is_pending(entry.timer); });
  std::ranges::make_heap(heap_, kLater);
}

void TimerQueue::clear() {
  heap_.clear();
  slots_.clear();
  free_slots_.clear();
}

TimerQueue::Callback TimerQueue::take_next() { return remove(heap_.front().timer); }

}  // namespace rehearse
