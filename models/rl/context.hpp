#pragma once

#include <map>
#include <memory>

#include "models/cost/transfers.hpp"
#include "models/rl/gpu_locks.hpp"
#include "models/rl/handover.hpp"
#include "models/rl/ledger.hpp"
#include "models/rl/sandbox_pool.hpp"

namespace rehearse {

/// Adds up the time that a run's passes lose while another run shares their GPUs.
class Interference {
 public:
  explicit Interference(const Engine& engine) : engine_(engine) {}

  void set(double share) {
    lost_ = lost();
    since_ = engine_.now();
    share_ = share;
  }
  [[nodiscard]] Seconds lost() const { return lost_ + share_ * (engine_.now() - since_); }

 private:
  const Engine& engine_;
  Seconds lost_;
  Seconds since_;
  double share_ = 0;
};

/// How a run meets the other pipelines on its GPUs. As it stands, it has everything to itself.
struct Neighbours {
  std::shared_ptr<GpuLocks> locks = std::make_shared<GpuLocks>();
  std::map<std::string, std::shared_ptr<SandboxPool>> sandboxes;  ///< By their agent's key.
  std::shared_ptr<Handover> inputs;  ///< Null unless it consumes another's outputs.
  std::vector<std::shared_ptr<Handover>> consumers;
  /// When each busy reward worker will be free, and for whom it works.
  std::shared_ptr<std::multimap<Seconds, const void*>> scoring =
      std::make_shared<std::multimap<Seconds, const void*>>();
  /// Colocated runs hold their turn from an update until they have generated.
  Action take_turn = in_order({});
  std::function<void()> give_up_turn = [] {};
  std::function<void()> changed = [] {};  ///< The run's load or its phase.
};

/// What the parts of one RL run share. It outlives them.
struct RlContext {
  Engine& engine;
  const RlJob& job;
  const RlPlan& plan;
  const Topology& topology;
  ClusterState& cluster;
  Transfers& transfers;
  const Neighbours& neighbours;
  Ledger& ledger;
  const Interference& interference;

  [[nodiscard]] const LoopConstants& loop() const { return job.constants.loop.value(); }

  /// So much of the usual host's time, at this site.
  [[nodiscard]] Seconds on_host(Seconds usual) const {
    return usual * job.constants.pools[job.cluster.pool_of(plan.trainer().gpus.first())].site.host_time;
  }

  /// Every GPU copies `size` to its host or back.
  [[nodiscard]] Action host_copy(const std::vector<int>& gpus, Bytes size, bool outwards) const {
    if (size == Bytes()) return in_order({});
    return transfers.flows(
        transfers.open(route_storage(topology, gpus, Storage::host, outwards)),
        {.latency = on_host(loop().copy_ms * kMillisecond), .scale_up = size * loop().copy_time});
  }
};

}  // namespace rehearse
