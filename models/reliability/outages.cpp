#include "models/reliability/outages.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

namespace rehearse {

Outages::Outages(Engine& engine, const Reliability& settings, const Cluster& cluster,
                 std::vector<GpuRange> nodes, std::vector<GpuRange> spot_nodes, Lose lose)
    : engine_(engine),
      settings_(settings),
      recovery_(settings.recovery_policy(), cluster),
      seed_(cluster.seed),
      lose_(std::move(lose)),
      nodes_(std::move(nodes)),
      spare_from_(settings.spares),
      spot_nodes_(std::move(spot_nodes)),
      held_since_(engine.now()) {
  if (std::ranges::any_of(nodes_, [](GpuRange gpus) { return gpus.count > 0; }))
    health_.emplace(engine, settings, static_cast<int>(nodes_.size()), seed_,
                    NodeHealth::Listener{[this](const Fault& fault) { strike(fault); }});
  if (spot_nodes_.empty()) return;
  market_.emplace(*settings.spot, seed_, engine.now());
  follow_market(static_cast<int>(spot_nodes_.size()));
  counts_.preemptions = 0;  // Nodes that cannot be had at the start were not taken away.
}

void Outages::stop() {
  if (health_) health_->stop();
  engine_.cancel(next_change_);
  book_spot_time();
}

// They take the spares, or the new nodes, that the job would.
Seconds Outages::wait_for_node(const Fault& fault) {
  const Seconds repair = fault.repair.value();
  const auto spares =
      std::ranges::count_if(spare_from_, [this](Seconds from) { return from <= engine_.now(); });
  if (recovery_.decide({.now = engine_.now(),
                        .history = seed_,
                        .goes_on = true,
                        .nodes = static_cast<int>(nodes_.size()),
                        .lost = fault.nodes,
                        .spares = static_cast<int>(spares),
                        .mean_repair = settings_.repair.mean,
                        .shrunk_step = [] { return std::optional<Seconds>(); }}) == Recovery::replace)
    return {};
  const auto spare = std::ranges::min_element(spare_from_);
  if (spare == spare_from_.end() || *spare >= engine_.now() + repair) return repair;
  return std::max(Seconds(), std::exchange(*spare, engine_.now() + repair) - engine_.now());
}

void Outages::strike(const Fault& fault) {
  constexpr int kMostFailures = 1'000'000;
  bool struck = false;
  for (int node = fault.node; node < std::min<long>(fault.node + fault.nodes, std::ssize(nodes_)); ++node) {
    if (nodes_[node].count == 0) continue;
    struck = true;
    const Seconds wait = std::max(Seconds(), wait_for_node(fault) - settings_.detection);
    lose_(nodes_[node], settings_.detection, wait + settings_.restart_time({}));
  }
  counts_.failures += struck ? 1 : 0;
  if (counts_.failures >= kMostFailures) health_->stop();
}

void Outages::book_spot_time() {
  const Seconds elapsed = engine_.now() - std::exchange(held_since_, engine_.now());
  if (market_) counts_.spot_time += elapsed * held_ / static_cast<double>(spot_nodes_.size());
}

// Spares stand in for the first nodes that the market lacks.
void Outages::follow_market(int held_before) {
  book_spot_time();
  const auto all = static_cast<int>(spot_nodes_.size());
  held_ = std::min(all, market_->nodes());
  counts_.preemptions += held_ < held_before ? 1 : 0;
  if (constexpr int kMostPreemptions = 1'000'000; counts_.preemptions > kMostPreemptions)
    refuse("reliability.spot",
           "the trace takes the nodes away a million times before the run ends; see that they stay for "
           "longer than restart");
  for (int node = std::min(all, held_before + settings_.spares) - 1; node >= held_; --node) {
    if (node < held_before || node >= held_ + settings_.spares) preempt(node);
  }
  if (lost_for_good_ && held_ + settings_.spares == 0) return stop();
  next_change_ = engine_.at(market_->next_change(), [this] {
    market_->change();
    follow_market(held_);
  });
}

void Outages::preempt(int node) {
  const Seconds back = market_->time_with(node + 1 - settings_.spares, engine_.now());
  lost_for_good_ = lost_for_good_ || (back == kNever && node <= settings_.spares);
  lose_(spot_nodes_[node], Seconds(), back - engine_.now() + settings_.restart_time({}));
}

void Outages::refuse_if_starved() const {
  if (lost_for_good_)
    refuse("reliability.spot",
           "the trace takes the last generators away before the run ends, and never gives them back; set "
           "repeat, or give spares");
}

}  // namespace rehearse
