#include "models/cost/transfers.hpp"

namespace rehearse {

Transfers::Lane Transfers::open(const GroupRoutes& routes) {
  const auto add = [this](const Path& path) -> std::optional<std::size_t> {
    if (path.empty()) return std::nullopt;
    legs_.push_back({cluster_.add_route(path, topology_.links()), path});
    return legs_.size() - 1;
  };
  return {routes.span, {add(routes.scale_up), add(routes.network)}};
}

Action Transfers::flows(const Lane& lane, const Traffic& traffic) {
  std::vector<Action> legs;
  const auto add = [&](std::optional<std::size_t> index, Load load) {
    if (!index) return;
    legs.emplace_back([this, leg = *index, load](Engine::Callback done) {
      legs_[leg].load += load;
      cluster_.engine.start_flow(legs_[leg].route, load.wire, std::move(done));
    });
  };
  add(lane.legs[0], {traffic.scale_up});
  add(lane.legs[1], {traffic.network, traffic.payload});
  return in_order({delay(cluster_.engine, traffic.latency), together(std::move(legs))});
}

Action Transfers::over(const Lane& lane, Collective kind, Bytes size) {
  return flows(lane, traffic_of(kind, size, lane.span, constants_.pools[lane.span.pool]));
}

std::vector<Load> Transfers::link_loads() const {
  std::vector<Load> loads(topology_.links().size());
  for (const Leg& leg : legs_) {
    for (const LinkUse& use : leg.path) loads[use.link] += leg.load * use.streams;
  }
  return loads;
}

Action Transfers::collective(Collective kind, const std::vector<Group>& groups, Bytes size) {
  if (groups.empty() || groups.front().size() < 2) return in_order({});
  return over(
      open(route_groups(topology_, kind == Collective::send ? Pattern::send : Pattern::rings, groups)), kind,
      size);
}

}  // namespace rehearse
