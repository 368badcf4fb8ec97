#pragma once

#include <optional>
#include <vector>

#include "models/reliability/node_health.hpp"
#include "models/reliability/spot_market.hpp"
#include "models/rl/plan.hpp"

namespace rehearse {

/// For each of the run's nodes, its GPUs if it only generates, so that the trainer goes on without it; else
/// none.
std::vector<GpuRange> generator_nodes(const RlJob& job, const RlPlan& plan);

/// Those of the spot pool, if the run has no other nodes there; else none.
std::vector<GpuRange> spot_generators(const RlJob& job, const RlPlan& plan, const Spot& spot);

/// Takes those nodes away and brings them back: for their faults, and as a spot trace says. Both go by the
/// clock of a trainer that never stops.
class Outages {
 public:
  using Lose = std::function<void(GpuRange, Seconds detection, Seconds absence)>;

  /// The references must outlive this.
  Outages(Engine& engine, const RlJob& job, const RlPlan& plan, const Reliability& settings, Lose lose);

  void stop();
  [[nodiscard]] const OutageCounts& counts() const { return counts_; }

  /// For a run that has stalled: refuses a trace that never gives some nodes back.
  void refuse_if_starved() const;

 private:
  void strike(const Fault& fault);
  Seconds wait_for_node(Seconds repair);
  void follow_market(int held_before);
  void preempt(int node);
  void book_spot_time();

  Engine& engine_;
  const Reliability& settings_;
  Lose lose_;
  std::vector<GpuRange> nodes_;
  std::vector<Seconds> spare_from_;
  std::optional<NodeHealth> health_;

  std::vector<GpuRange> spot_nodes_;  // The last are the first to go.
  std::optional<SpotMarket> market_;
  Timer next_change_;
  int held_ = 0;
  Seconds held_since_;
  bool lost_for_good_ = false;
  OutageCounts counts_;
};

}  // namespace rehearse
