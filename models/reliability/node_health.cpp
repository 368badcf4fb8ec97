#include "models/reliability/node_health.hpp"

#include <algorithm>
#include <utility>

namespace rehearse {

NodeHealth::NodeHealth(Engine& engine, const Reliability& settings, int nodes, int seed, Listener listener)
    : engine_(engine), origin_(engine.now()), faults_(settings, nodes, seed), listener_(std::move(listener)) {
  await_fault();
}

void NodeHealth::await_fault() {
  const auto strike = [this] {
    const Fault fault = faults_.take();
    await_fault();
    listener_.failed(fault);
  };
  next_fault_ = engine_.at(origin_ + faults_.next_time(), strike, {EventKind::fault});
}

bool NodeHealth::take_down(int node, Seconds repair) {
  const auto [entry, was_up] = repairs_.try_emplace(node);
  const auto bring_back = [this, node] {
    repairs_.erase(node);
    listener_.repaired(node);
  };
  const Seconds end = std::max(entry->second.end, engine_.now() + repair);
  engine_.cancel(entry->second.timer);
  entry->second = {end, engine_.at(end, bring_back, {EventKind::repair, node})};
  return was_up;
}

void NodeHealth::stop() {
  stopped_ = true;
  engine_.cancel(next_fault_);
}

}  // namespace rehearse
