#pragma once

#include <optional>
#include <vector>

#include "models/reliability/node_health.hpp"
#include "models/reliability/policies.hpp"
#include "models/reliability/spot_market.hpp"
#include "platforms/gpu_range.hpp"

namespace rehearse {

/// Takes away nodes that a job goes on without, and brings them back: for their faults, and as a spot trace
/// says. Both go by the clock of a job that never stops.
class Outages {
 public:
  using Lose = std::function<void(GpuRange, Seconds detection, Seconds absence)>;

  /// The references must outlive this. `nodes` has the GPUs of each of the job's nodes, or none if the job
  /// needs it.
  Outages(Engine& engine, const Reliability& settings, const Cluster& cluster, std::vector<GpuRange> nodes,
          std::vector<GpuRange> spot_nodes, Lose lose);

  void stop();
  [[nodiscard]] const OutageCounts& counts() const { return counts_; }

  /// For a run that has stalled: refuses a trace that never gives some nodes back.
  void refuse_if_starved() const;

 private:
  void strike(const Fault& fault);
  Seconds wait_for_node(const Fault& fault);
  void follow_market(int held_before);
  void preempt(int node);
  void book_spot_time();

  Engine& engine_;
  const Reliability& settings_;
  ActivePolicy<RecoveryPolicy> recovery_;
  int seed_;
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
