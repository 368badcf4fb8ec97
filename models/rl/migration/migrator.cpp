#include "models/rl/migration/migrator.hpp"

#include <fmt/format.h>

namespace rehearse {

Migrator::Migrator(const RlContext& context, Rollouts& rollouts, const SampleQueue& queue)
    : context_(context),
      rollouts_(rollouts),
      queue_(queue),
      policy_(context.job.recipe.migration_policy(), context.job.cluster) {}

void Migrator::consult() {
  if (policy_.choice == "none" || !rollouts_.is_open()) return;
  const Fleet& fleet = rollouts_.fleet;
  const Migration decision =
      policy_.decide({context_.engine.now(), queue_.step(), queue_.version(), fleet.load(),
                      rollouts_.backlog(), fleet.open_replicas(), context_.job.recipe.migrate_below,
                      fleet.replica_views(), [this] { return rollouts_.running(); }});
  if (!decision.abort.empty()) abort(decision.abort);
  free(decision.free);
  if (!decision.move.empty()) move(decision.move);
}

void Migrator::refuse_decision(const std::string& reason) const {
  policy_.choice.refuse(context_.engine.now(), reason);
}

void Migrator::check_open(int replica) const {
  const Fleet& fleet = rollouts_.fleet;
  if (replica < 0 || replica >= fleet.replicas() || !fleet.is_open(replica))
    refuse_decision(fmt::format("there is no open replica {}; choose one that is open", replica));
}

void Migrator::free(const std::vector<int>& replicas) {
  for (const int replica : replicas) {
    check_open(replica);
    if (rollouts_.fleet.open_replicas() == 1) refuse_decision("it frees every replica; leave one open");
    rollouts_.fleet.free(replica, [] {});
  }
}

void Migrator::move(const std::vector<RolloutMove>& moves) {
  const std::vector<RunningRollout> running = rollouts_.running();
  std::map<int, std::map<int, int>> by_replica;
  for (const auto [rollout, replica] : moves) {
    const auto found = std::ranges::find(running, rollout, &RunningRollout::id);
    if (found == running.end())
      refuse_decision(fmt::format(
          "no replica has rollout {}, or its group is aborted; take one from rollouts()", rollout));
    check_open(replica);
    if (replica != found->replica) by_replica[found->replica][rollout] = replica;
  }
  for (auto& [replica, targets] : by_replica) rollouts_.fleet.move(replica, std::move(targets));
}

void Migrator::abort(const std::vector<int>& groups) {
  const std::vector<RunningRollout> running = rollouts_.running();
  for (const int group : groups) {
    if (std::ranges::count(running, group, &RunningRollout::group) == 0)
      refuse_decision(fmt::format("no replica has a rollout of group {}; take one from rollouts()", group));
  }
  const RlRecipe& recipe = context_.job.recipe;
  if (std::exchange(step_, queue_.step()) != queue_.step()) aborted_in_step_ = 0;
  aborted_in_step_ += std::ssize(groups);
  if (aborted_in_step_ > 1L * recipe.budget.max_rounds * recipe.period() * recipe.prompts_per_step)
    refuse_decision(
        fmt::format("it has aborted {} groups in one step, which may never end; abort fewer, or raise "
                    "rl.budget.max_rounds",
                    aborted_in_step_));
  rollouts_.abort_groups({groups.begin(), groups.end()});
}

}  // namespace rehearse
