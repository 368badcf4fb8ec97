#include "models/rl/migration/policy.hpp"
#include "models/rl/sync_policy.hpp"
#include "scenarios/policies/question.hpp"

namespace rehearse {

using namespace codec;

// clang-format off
const PolicyKind& sync_kind() {
  using V = SyncView;
  static const PolicyKind kind = kind_with<SyncPolicy>(
    {"sync", "rl.sync", "SyncPolicy"},
    PolicyQuestion<V, OneKey<bool>>{"sync", "When a step's update has ended.", &V::now,
      {
        {"step", &V::step, "Steps that have ended, with this one."},
        {"lag", &V::lag, "Steps by which the generators are behind without this sync."},
        {"must", &V::must, "The staleness, a validation or the end of the run needs it."},
        {"ready_groups", &V::ready_groups, "That wait for the trainer."},
        {"running_rollouts", &V::running_rollouts, "Which a sync interrupts, or waits for."},
        {"last_sync_s", &V::last_sync, "What the one before took."},
      },
      one_key<bool>("sync", Flag{}, "Whether the generators get the new weights now.")},
    kItsValue);
  return kind;
}

const PolicyKind& migration_kind() {
  using V = MigrationView;
  static const ViewFields<RunningRollout> rollout{
    {"rollout", &RunningRollout::id, ""},
    {"group", &RunningRollout::group, ""},
    {"replica", &RunningRollout::replica, ""},
    {"tokens", &RunningRollout::tokens, ""},
    {"version", &RunningRollout::version, ""},
  };
  static const Section<RolloutMove> move({
    required_key("rollout", &RolloutMove::rollout, Count{0}, ""),
    required_key("replica", &RolloutMove::replica, Count{0}, ""),
  });
  static const PolicyKind kind = kind_with<MigrationPolicy>(
    {"migration", "rl.migration", "MigrationPolicy"},
    PolicyQuestion<V, Migration>{"migrate", "Whenever a rollout has ended, and when generation goes on after a sync.", &V::now,
      {
        {"step", &V::step, "Steps that have ended."},
        {"version", &V::version, "Steps that the generators' weights were trained for."},
        {"load", [](const V& view) { return json_column(view.replicas, &ReplicaView::load); }, "By replica: its unfinished rollouts."},
        {"open", [](const V& view) { return json_column(view.replicas, &ReplicaView::open); }, "By replica: whether it takes work."},
        {"backlog", &V::backlog, "Rollouts that wait for room on a replica."},
        {"migrate_below", &V::migrate_below, "As in `rl`, or null."},
      },
      Section<Migration>({
        key("free", &Migration::free, ListOf{Count{0}}, "Replicas whose rollouts all move to the others. They open again when more groups may start."),
        key("move", &Migration::move, ListOf{move}, "Single rollouts. Each is prefilled again where it arrives."),
        key("abort", &Migration::abort, ListOf{Count{0}}, "Groups to give up. Others start in their place."),
      }),
      {{"rollouts", [](const V& view) { return json_column(view.rollouts(), [](const RunningRollout& each) { return json_of_view(rollout, each); }); },
        "Those that replicas have, each with `rollout`, `group`, `replica`, its `tokens` so far, and the `version` that started it."}}},
    kAsItIs);
  return kind;
}
// clang-format on

}  // namespace rehearse
