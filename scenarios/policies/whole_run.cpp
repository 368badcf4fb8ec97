#include "models/reliability/policies.hpp"
#include "scenarios/policies/question.hpp"

namespace rehearse {
namespace {

using namespace codec;

struct SaveAnswer {
  double interval_s = 0;
  std::optional<int> saves;
};

}  // namespace

// clang-format off
const PolicyKind& checkpoint_kind() {
  using V = CheckpointView;
  static const PolicyKind kind = kind_with<CheckpointPolicy>(
    {"checkpoint", "reliability.checkpoint.policy", "CheckpointPolicy"},
    PolicyQuestion<V, SaveAnswer>{"plan_saves", "When the run starts or restarts, and after the `saves` that were planned.", &V::now,
      {
        {"history", &V::history, "The seed of the failures. A run's range comes from many histories, in each of which the clock starts at 0."},
        {"steps_saved", &V::steps_saved, ""},
        {"steps", &V::steps, "Of the whole run."},
        {"nodes", &V::nodes, "In use."},
        {"step_s", &V::step, ""},
        {"save_s", [](const V& view) { return view.save.stall; }, "What a save takes from training,"},
        {"flush_s", [](const V& view) { return view.save.lag; }, "and the further time until it can be restored."},
        {"restart_s", &V::restart, ""},
        {"interruptions", &V::interruptions, "Failures and preemptions so far."},
        {"since_interruption_s", &V::since_interruption, ""},
        {"mean_time_to_failure_s", &V::mean_time_to_failure, "That the scenario's rates give, or null."},
        {"interval_s", &V::interval, "That `checkpoint.interval` gives."},
      },
      Section<SaveAnswer>({
        required_key("interval_s", &SaveAnswer::interval_s, Number{1e-9, 1e18}, "Work between saves. It is rounded to whole steps."),
        key("saves", &SaveAnswer::saves, Count{1}, "After which to be asked again. Default: only after an interruption."),
      })},
    [](const V& /*view*/, const SaveAnswer& answer) { return SavePlan{Seconds(answer.interval_s), answer.saves}; });
  return kind;
}

const PolicyKind& recovery_kind() {
  using V = RecoveryView;
  static const PolicyKind kind = kind_with<RecoveryPolicy>(
    {"recovery", "reliability.recovery", "RecoveryPolicy"},
    PolicyQuestion<V, OneKey<Recovery>>{"recover", "When the job loses nodes.", &V::now,
      {
        {"history", &V::history, "As for checkpoints."},
        {"preempted", &V::preempted, "A spot market has taken them, so they cannot be replaced."},
        {"goes_on", &V::goes_on, "They are generators or replicas, which the job does without meanwhile. Steps are then not shown."},
        {"nodes", &V::nodes, "Of the whole job."},
        {"lost", &V::lost, "With those that are still down."},
        {"spares", &V::spares, "That are up."},
        {"mean_repair_s", &V::mean_repair, ""},
        {"steps_left", &V::steps_left, ""},
        {"step_s", &V::step, "On all nodes."},
      },
      one_key<Recovery>("recovery", Choice<Recovery>{}, "Under all but `replace`, spares stand in while there are any."),
      {{"estimate", [](const V& view) { return view.shrunk_step(); }, "The seconds of a step after shrinking; null if no smaller layout fits."}}},
    kItsValue);
  return kind;
}
// clang-format on

}  // namespace rehearse
