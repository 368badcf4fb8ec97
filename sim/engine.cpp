#include "sim/engine.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "sim/values/errors.hpp"

namespace rehearse {
namespace {

/// SimGrid adds a delay to its clock, so it can land a rounding error short of the time that we asked for.
Seconds with_rounding(Seconds time) { return time * (1 + 4 * std::numeric_limits<double>::epsilon()); }

}  // namespace

Timer Engine::after(Seconds delay, Callback callback) {
  if (!std::isfinite(delay.value()) || delay < Seconds()) {
    throw SimulationError("an event has a negative or non-finite delay");
  }
  ++timers_set_;
  return timers_.add(now_ + delay, {}, std::move(callback));
}

Timer Engine::at(Seconds time, Callback callback, TieBreak tie_break) {
  if (std::isnan(time.value())) throw SimulationError("an event has no time");
  return time == kNever ? Timer() : timers_.add(std::max(now_, time), tie_break, std::move(callback));
}

void Engine::run() {
  while (!simgrid_ && timers_.size() > 0) {
    now_ = timers_.next_time();
    timers_.take_next()();
  }
  if (!simgrid_) return;
  fire_due_timers();
  simgrid_->run();
}

void Engine::fire_due_timers() {
  const Seconds horizon = with_rounding(now_);
  while (timers_.next_time() <= horizon) timers_.take_next()();
}

void Engine::stop() {
  for (FlowSlot slot = 0; slot < flows_.size(); ++slot) cancel(Flow{slot, flows_[slot].serial});
  timers_.clear();
}

LinkId Engine::add_link(Bandwidth rate) {
  link_rates_.push_back(rate);
  links_.emplace_back();
  return static_cast<LinkId>(links_.size() - 1);
}

RouteId Engine::add_route(Path path) {
  const auto route = static_cast<RouteId>(routes_.size());
  for (const auto [link, streams] : path) links_[link].routes.emplace_back(route, streams);
  const Bandwidth rate = rate_alone(path, link_rates_);
  routes_.push_back({std::move(path), rate});
  return route;
}

LinkId Engine::duplicate_link(LinkId link) {
  const LinkId twin = add_link(link_rates_[link]);
  links_[twin] = links_[link];
  for (const auto& [route, streams] : links_[twin].routes) routes_[route].path.push_back({twin, streams});
  return twin;
}

Engine::FlowSlot Engine::new_flow(RouteId route, Callback done) {
  if (free_flows_.empty()) {
    free_flows_.push_back(static_cast<FlowSlot>(flows_.size()));
    flows_.emplace_back();
  }
  const FlowSlot slot = free_flows_.back();
  free_flows_.pop_back();
  flows_[slot] = {++flows_started_, route, std::move(done)};
  return slot;
}

// Most flows never meet another. They run as timers, and go to SimGrid's solver only once they share a link.
Engine::Flow Engine::start_flow(RouteId route, Bytes size, Callback done) {
  const FlowSlot slot = new_flow(route, std::move(done));
  bool shares = false;
  for (const LinkUse& use : routes_[route].path) {
    LinkState& link = links_[use.link];
    if (link.flows++ > 0) {
      shares = true;
      hand_to_simgrid(link.newest);
    }
    link.newest = slot;
  }
  FlowState& flow = flows_[slot];
  if (shares) {
    transfer(slot, size);
  } else {
    const Seconds duration = size / routes_[route].rate_alone;
    flow.lone_end = now_ + duration;
    flow.end = end_flow_after(duration, slot);
  }
  return {slot, flow.serial};
}

void Engine::hand_to_simgrid(FlowSlot slot) {
  FlowState& flow = flows_[slot];
  if (!flow.lone_end) return;
  const Bytes left = (*std::exchange(flow.lone_end, std::nullopt) - now_) * routes_[flow.route].rate_alone;
  if (left < Bytes(1)) return;  // Its timer is about to fire.
  timers_.cancel(flow.end);
  transfer(slot, left);
}

void Engine::transfer(FlowSlot slot, Bytes size) {
  const auto advance = [this](Seconds time) {
    now_ = time;
    fire_due_timers();
  };
  const auto end = [this](FlowSlot done, Seconds time) {
    now_ = time;
    flows_[done].end = end_flow_after(Seconds(), done);
  };
  if (!simgrid_)
    simgrid_.emplace(now_, SimGridAdapter::Hooks{[this] { return timers_.next_time(); }, advance, end});
  simgrid_->transfer(routes_[flows_[slot].route].path, link_rates_, size, slot);
}

Timer Engine::end_flow_after(Seconds delay, FlowSlot slot) {
  return after(delay, [this, slot] { remove_flow(slot)(); });
}

Engine::Callback Engine::remove_flow(FlowSlot slot) {
  for (const LinkUse& use : routes_[flows_[slot].route].path) --links_[use.link].flows;
  free_flows_.push_back(slot);
  return std::exchange(flows_[slot], {}).done;
}

void Engine::cancel(Flow flow) {
  if (flow.serial == 0 || flows_[flow.slot].serial != flow.serial) return;
  timers_.cancel(flows_[flow.slot].end);
  if (simgrid_) simgrid_->cancel(flow.slot);
  remove_flow(flow.slot);
}

}  // namespace rehearse
