#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <vector>

#include "models/inference/fleet.hpp"
#include "models/rl/environment.hpp"
#include "models/rl/migration/policy.hpp"
#include "models/rl/prompts.hpp"
#include "models/rl/reward_workers.hpp"
#include "models/rl/sampler.hpp"

namespace rehearse {

PolicyChoice dispatch_of(const RlRecipe& recipe);

/// Of the rollouts for training, unless it says otherwise.
struct RolloutCounts {
  RolloutSums started;  ///< As they would be if all were left to end.
  double finished = 0;
  double truncated = 0;
  double unscored = 0;        ///< Of groups that are in progress,
  double aborted = 0;         ///< and of those that were given up.
  double aborted_tokens = 0;  ///< Of the groups that a policy gave up.
  double validation_tokens = 0;
  double timeouts = 0;
  double lost = 0;         ///< With a replica that died: requests that had begun,
  double lost_tokens = 0;  ///< and what they had generated.
};

/// Takes groups of rollouts from their prompts through generation and tools to their rewards.
class Rollouts {
 public:
  struct Hooks {
    std::function<void(ScoredGroup)> scored;
    std::function<void()> rollout_ended;
    std::function<void(const Stamp&)> aborted;
  };

  /// `replicas` are all that may ever run, and must outlive this.
  Rollouts(const RlContext& context, const std::vector<ReplicaPlan>& replicas, const Prompts& prompts,
           Hooks hooks);

  /// Starts groups for as long as the sampler has some, and the replicas have room.
  void top_up(Sampler& sampler);

  /// The rollouts that could start if the replicas had room.
  [[nodiscard]] long backlog() const { return released_ * recipe_.rollouts_per_prompt; }

  /// Each leaves generation halted. `drain` first waits for all rollouts to end.
  Action halt();
  Action drain();
  Action validate();
  void resume();

  /// While halted: forgets all groups.
  void abort();

  /// Those for training that a replica has, by replica and then oldest first.
  [[nodiscard]] std::vector<RunningRollout> running() const;
  /// Gives up groups, by the numbers that `running` has for them. A rollout in a tool ends with that call.
  void abort_groups(const std::set<long>& groups);

  /// Whether new groups for training may start.
  [[nodiscard]] bool is_open() const { return !closed_; }
  [[nodiscard]] long groups_in_progress() const { return training_groups_; }
  [[nodiscard]] const RolloutCounts& counts() const { return counts_; }
  [[nodiscard]] EnvironmentTimes environment_times() const;

  Fleet fleet;
  RewardWorkers reward_workers;

 private:
  struct Episode {  // NOLINT(bugprone-exception-escape): as for Response.
    Response response;
    Request request;
    int replica = 0;
    std::size_t turn = 0;
  };
  struct Group {
    ScoredGroup scored;
    bool validates = false;
    bool aborted = false;
    std::vector<Episode> episodes;
    int unfinished = 0;
    Seconds scored_at;
    Environment* environment = nullptr;  // Only for agents.
  };

  Episode& episode(int id) { return groups_[places_[id].first].episodes[places_[id].second]; }
  int new_id(int slot, int member);
  void start_group(Order order, bool validates);
  int consumed_tokens(bool validates);
  void start_turn(int id);
  void end_turn(const Request& request, int replica);
  void end_episode(int id);
  void after_episode();
  Action send_to_trainer(const Group& group);
  void end_group(int slot);
  void end_aborted(int id);
  Group release_slot(int slot);
  Request afresh(const Request& running);
  void report_use(GpuRange gpus, ReplicaState state, int sign);
  void report_phases();

  const RlContext& context_;
  const RlRecipe& recipe_;
  Hooks hooks_;
  const Prompts& prompts_;
  std::map<std::string, std::unique_ptr<Environment>> environments_;  // By their agent's key.
  int reward_track_;
  std::map<int, Transfers::Lane> lanes_home_;  // By replica, of those at other sites than the trainer.

  std::deque<Group> groups_;
  std::vector<int> free_slots_;
  std::vector<std::pair<int, int>> places_;  // By an episode's id: its group's slot, and its place there.
  std::vector<int> free_ids_;
  std::int64_t groups_started_ = 0;

  int next_validation_prompt_ = 0;
  long released_ = 0;  // Groups that the fleet has been told of, and that have not started.
  long episodes_ = 0;
  long scoring_ = 0;
  long training_groups_ = 0;
  long validation_groups_ = 0;
  int epoch_ = 0;  // Events of earlier epochs belong to aborted groups.
  bool halted_ = true;
  bool closed_ = true;  // To new groups for training.
  std::optional<Phase> phase_;
  Engine::Callback on_drained_;
  Engine::Callback on_validated_;
  RolloutCounts counts_;
};

}  // namespace rehearse
