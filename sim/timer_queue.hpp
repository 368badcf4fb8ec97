#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "sim/units.hpp"

namespace rehearse {

/// What happens at one instant happens in this order, so that a decision sees all that has changed.
enum class EventKind : std::uint8_t { work, repair, fault, arrival, decision };

/// Orders timers that are due together. Among equals, the one that was set first fires first.
struct TieBreak {
  EventKind kind = EventKind::work;
  int subject = 0;  ///< Such as a job or a node.

  friend auto operator<=>(const TieBreak&, const TieBreak&) = default;
};

/// Names a timer, also after it has fired. As constructed, it names none.
struct Timer {
  std::uint32_t slot = 0;
  std::uint64_t serial = 0;
};

/// Callbacks in order of time.
class TimerQueue {
 public:
  using Callback = std::function<void()>;

  Timer add(Seconds time, TieBreak tie_break, Callback callback);
  void cancel(Timer timer);
  void clear();

  [[nodiscard]] std::size_t size() const { return slots_.size() - free_slots_.size(); }

  /// `kNever` if there is no timer.
  [[nodiscard]] Seconds next_time() const { return heap_.empty() ? kNever : heap_.front().time; }
  Callback take_next();

 private:
  struct Entry {
    Seconds time;
    TieBreak tie_break;
    Timer timer;
  };
  struct Slot {
    std::uint64_t serial = 0;  // 0 if it is free.
    Callback callback;
  };

  [[nodiscard]] bool is_pending(Timer timer) const;
  Callback remove(Timer timer);

  std::vector<Entry> heap_;  // Cancelled timers stay until one would be the first, or they are most.
  std::vector<Slot> slots_;
  std::vector<std::uint32_t> free_slots_;
  std::uint64_t added_ = 0;
};

}  // namespace rehearse
