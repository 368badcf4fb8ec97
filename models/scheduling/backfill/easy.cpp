#include <algorithm>
#include <limits>

#include "models/scheduling/backfill/backfill.hpp"

namespace rehearse {
namespace {

/// Keeps the cluster as it will be at the shadow time, when the first job can start. That is exact also where
/// nodes are fragmented, and moving it costs only the jobs that end between the old time and the new.
class Easy : public JobScheduler {
 public:
  explicit Easy(const QueueView& view) : future_(view.capacity()) {}

 private:
  void booked(const QueueView& view, int job, int sign) override {
    if (view.due(job) > shadow_)
      sign > 0 ? future_.book(view.booking_of(job)) : future_.release(view.booking_of(job));
  }

  Seconds schedule(const QueueView& view, const StartJob& start) override {
    const std::size_t first = start_in_order(view, start);
    const std::size_t end = end_of_depth(view, first);
    int largest = view.capacity().largest_fit();
    if (first + 1 >= end || largest == 0) return kNever;
    const Demand head = view.demand_of(view.queue()[first].job);
    move_shadow(view, head);
    const Seconds window = shadow_ - view.now();
    int too_large_to_stay = future_.free() - head.gpus + 1;
    std::vector<int> harmful;  // Sizes of plain jobs that would be in the head's way.
    auto entry = view.queue().begin() + static_cast<std::ptrdiff_t>(first + 1);
    for (std::size_t place = first + 1; place < end && largest > 0; ++place, ++entry) {
      if (entry->gpus > largest) continue;
      const bool stays = entry->plain && entry->estimate > window;
      if (stays && (entry->gpus >= too_large_to_stay || std::ranges::count(harmful, entry->gpus) > 0))
        continue;
      Offer offer = view.offer(entry->job);
      if (offer.obstacle != Obstacle::none) continue;
      if (offer.due > shadow_ && delays(head, offer.booking)) {
        if (stays) harmful.push_back(entry->gpus);
        continue;
      }
      start(place, std::move(offer));
      largest = view.capacity().largest_fit();
      too_large_to_stay = future_.free() - head.gpus + 1;
      harmful.clear();
    }
    return kNever;
  }

  bool delays(const Demand& head, const Booking& booking) {
    future_.book(booking);
    const bool fits = future_.fits(head);
    future_.release(booking);
    return !fits;
  }

  static auto first_after(const QueueView& view, Seconds time) {
    return view.running().upper_bound({time, std::numeric_limits<int>::max()});
  }

  void set_shadow(const QueueView& view, Seconds time) {
    const auto [early, late] = std::minmax(shadow_, time);
    for (auto job = first_after(view, early); job != view.running().end() && job->first <= late; ++job) {
      const Booking& booking = view.booking_of(job->second);
      time > shadow_ ? future_.release(booking) : future_.book(booking);
    }
    shadow_ = time;
  }

  // A job that is overdue is expected to end now.
  void move_shadow(const QueueView& view, const Demand& head) {
    if (shadow_ < view.now()) set_shadow(view, view.now());
    while (shadow_ > view.now() && future_.fits(head)) {
      const auto next = view.running().lower_bound({shadow_, 0});
      set_shadow(view,
                 next == view.running().begin() ? view.now() : std::max(view.now(), std::prev(next)->first));
    }
    for (auto next = first_after(view, shadow_); !future_.fits(head) && next != view.running().end();
         next = first_after(view, shadow_))
      set_shadow(view, next->first);
  }

  Capacity future_;  // Without the jobs that are due by `shadow_`.
  Seconds shadow_;
};

}  // namespace

std::unique_ptr<JobScheduler> make_easy(const QueueView& view) { return std::make_unique<Easy>(view); }

}  // namespace rehearse
