#pragma once

#include <deque>
#include <memory>
#include <vector>

#include "models/reliability/outages.hpp"
#include "models/rl/generator_nodes.hpp"
#include "models/rl/loop.hpp"
#include "models/rl/pipelines.hpp"
#include "models/rl/sharing/policy.hpp"

namespace rehearse {

/// The runs that share GPUs.
struct Tenants {
  Engine& engine;
  const std::vector<RlPipeline>& pipelines;
  ActivePolicy<SharingPolicy> policy;
  std::deque<RlLoop> loops;

  [[nodiscard]] const Sharing& sharing() const { return pipelines.front().job.recipe.sharing; }
  /// With the pipelines' loads, as if each had all replicas.
  [[nodiscard]] SharingView view();
  [[noreturn]] void refuse_decision(const std::string& reason) const {
    policy.choice.refuse(engine.now(), reason);
  }
  [[nodiscard]] Fleet& fleet(std::size_t run) { return loops[run].rollouts().fleet; }
};

/// Decides which run has which GPUs.
class Sharer {
 public:
  Sharer() = default;
  Sharer(const Sharer&) = delete;
  Sharer& operator=(const Sharer&) = delete;
  virtual ~Sharer() = default;

  virtual Neighbours neighbours_of(std::size_t run) = 0;

  /// When all loops exist, and none has started.
  virtual void begin() {}
  virtual void ended(std::size_t run) = 0;

  long moves = 0;  ///< Tails that were lent, or replicas that changed hands.
};

/// Colocated runs take turns. The policy orders them, and may end a turn while its run still generates.
std::unique_ptr<Sharer> make_turns(Tenants& tenants);

/// Trainers get their GPUs on demand, and the policy moves replicas between the runs.
std::unique_ptr<Sharer> make_replica_shares(Tenants& tenants);

struct SharedOutcome {
  std::vector<RlOutcome> outcomes;
  long moves = 0;
  OutageCounts outages;
};

/// The pipelines of a job, or its only one, from now to their last steps. With `reliability`, the nodes that
/// only generate fail or are taken away meanwhile.
class RlRun {
 public:
  /// The references must outlive this, and this must outlive the engine's run.
  RlRun(ClusterState& cluster, const std::vector<RlPipeline>& pipelines, const Reliability* reliability,
        Folding folding, bool with_timeline);

  void start(const Engine::Callback& step_ended, Engine::Callback done);

  /// Throws unless every pipeline has ended.
  [[nodiscard]] SharedOutcome outcome() const;

 private:
  Tenants tenants_;
  std::unique_ptr<Sharer> sharer_;  // Only for several.
  std::optional<Outages> outages_;
};

}  // namespace rehearse
