#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "sim/network.hpp"
#include "sim/simgrid_adapter.hpp"
#include "sim/timer_queue.hpp"

namespace rehearse {

/// Timers and flows on one clock. It is the only event loop.
///
/// SimGrid starts when two flows first share a link, and a process can start it only once. So run an engine
/// that has flows inside `run_isolated` or on a worker. Of those that have none, a process may have any
/// number.
class Engine {
 public:
  using Callback = std::function<void()>;

  /// Names a flow, also after it has ended.
  struct Flow {
    std::uint32_t slot = 0;
    std::uint64_t serial = 0;
  };

  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;

  [[nodiscard]] Seconds now() const { return now_; }

  Timer after(Seconds delay, Callback callback);

  /// A time that has passed counts as now, and `kNever` sets no timer.
  Timer at(Seconds time, Callback callback, TieBreak tie_break = {});

  /// Links and routes may be added at any time.
  LinkId add_link(Bandwidth rate);
  RouteId add_route(Path path);

  /// Adds a link just like this one, and puts it on all of its routes. Flows that share links with others
  /// meanwhile end without it.
  LinkId duplicate_link(LinkId link);

  /// Moves `size` bytes per stream at the max-min fair rate. Latency is the caller's to add, with `after`.
  Flow start_flow(RouteId route, Bytes size, Callback done);

  /// Its callback is never called. These do nothing to one that has ended or was cancelled.
  void cancel(Timer timer) { timers_.cancel(timer); }
  void cancel(Flow flow);

  /// Cancels every timer and flow, so that `run` returns.
  void stop();

  /// The timers and flows that have been started, as a measure of what the simulation has cost.
  [[nodiscard]] std::uint64_t events() const { return timers_set_ + flows_started_; }
  [[nodiscard]] std::size_t pending_timers() const { return timers_.size(); }

  /// Returns when nothing is left to happen, which is not proof that all work finished.
  void run();

 private:
  using FlowSlot = SimGridAdapter::Token;

  struct Route {
    Path path;
    Bandwidth rate_alone;
  };
  struct FlowState {
    std::uint64_t serial = 0;  // 0 if the slot is free.
    RouteId route = 0;
    Callback done;
    Timer end;
    std::optional<Seconds> lone_end;  // Set while it shares no link and so needs only that timer.
  };
  struct LinkState {
    int flows = 0;
    FlowSlot newest = 0;
    std::vector<std::pair<RouteId, int>> routes;  // Each with its streams.
  };

  void fire_due_timers();
  FlowSlot new_flow(RouteId route, Callback done);
  void hand_to_simgrid(FlowSlot slot);
  void transfer(FlowSlot slot, Bytes size);
  Timer end_flow_after(Seconds delay, FlowSlot slot);
  Callback remove_flow(FlowSlot slot);

  Seconds now_;
  TimerQueue timers_;
  std::vector<Bandwidth> link_rates_;
  std::vector<LinkState> links_;
  std::vector<Route> routes_;
  std::vector<FlowState> flows_;
  std::vector<FlowSlot> free_flows_;
  std::uint64_t timers_set_ = 0;
  std::uint64_t flows_started_ = 0;
  std::optional<SimGridAdapter> simgrid_;
};

}  // namespace rehearse
