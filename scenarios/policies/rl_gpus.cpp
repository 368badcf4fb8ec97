#include "models/rl/allocation/allocation.hpp"
#include "models/rl/estimate.hpp"
#include "models/rl/reallocation/policy.hpp"
#include "models/rl/sharing/policy.hpp"
#include "models/rl/task.hpp"
#include "scenarios/policies/estimates.hpp"
#include "scenarios/policies/question.hpp"

namespace rehearse {
namespace {

using namespace codec;

Json estimate_split(const RlJob& job, const RoleSplit& split) {
  return json_of_estimate([&] {
    RlJob trial = job;
    split.apply_to(trial.recipe);
    return estimate_step(trial, Topology(trial.cluster));
  });
}

struct SplitQuery {
  int generators = 0;
  std::optional<double> response_tokens;
};

Json estimate_move(const ReallocationView& view, const SplitQuery& query) {
  const std::optional<SplitEstimate> found =
      view.estimate(query.generators, query.response_tokens.value_or(view.history.back().response_tokens));
  if (!found) return nullptr;
  return {{"step_s", found->step.value()},
          {"training_s", found->training.value()},
          {"generation_s", found->generation.value()},
          {"move_s", found->move.value()}};
}

/// A long run's view stays small.
std::span<const StepSeen> recent_steps(const ReallocationView& view) {
  return view.history.last(std::min<std::size_t>(view.history.size(), 32));
}

}  // namespace

// clang-format off
const PolicyKind& rl_allocation_kind() {
  using V = const RlJob&;
  static const Abbreviated<GpuRequest> request{Section<GpuRequest>({
    key("gpus", &GpuRequest::gpus, Count{1, kMostGpus}, ""),
    key("pool", &GpuRequest::pool, Text{}, "By its name."),
    key("first_gpu", &GpuRequest::first_gpu, Count{0, kMostGpus}, ""),
  }), {"gpus"}, "a number of GPUs"};
  static const Section<RoleSplit> answer({
    required_key("train", &RoleSplit::train, request, "The trainer's GPUs."),
    key("rollout", &RoleSplit::rollout, request, "The generators'. Default: all that are left."),
  });
  static const PolicyKind kind = kind_with<RlAllocationPolicy>(
    {"rl-allocation", "rl.allocation", "RlAllocationPolicy"},
    PolicyQuestion<RlJob, RoleSplit>{"allocate", "Before the run.", kBeforeTheRun,
      {
        {"gpus", [](V job) { return job.cluster.gpus(); }, "In all pools."},
        {"trainer_replica_gpus", [](V job) { return job.recipe.train.tp * job.recipe.train.pp * job.recipe.train.cp; }, "The trainer needs a multiple of this."},
        {"replica_gpus", [](V job) { return job.recipe.rollout.front().replica_gpus(); }, "And the generators of this."},
        {"mode", [](V job) { return name_of(job.recipe.mode); }, ""},
        {"batch_rollouts", [](V job) { return 1L * job.recipe.prompts_per_step * job.recipe.rollouts_per_prompt; }, ""},
        {"prompt_tokens", [](V job) { return mean_prompt(job.recipe); }, "The mean."},
        {"response_tokens", [](V job) { return mean_response(job.recipe); }, "The mean at the start."},
      },
      answer,
      {{"estimate", answer, estimate_split, kEstimateHelp}}},
    kAsItIs);
  return kind;
}

const PolicyKind& reallocation_kind() {
  using V = ReallocationView;
  static const ViewFields<StepSeen> step{
    {"step_s", &StepSeen::time, ""},
    {"training_s", &StepSeen::training, "In which the trainer worked on samples,"},
    {"waiting_s", &StepSeen::waiting, "waited for them,"},
    {"moving_s", &StepSeen::moving, "or changed its GPUs."},
    {"generators", &StepSeen::generators, ""},
    {"response_tokens", &StepSeen::response_tokens, "The mean of those trained on."},
    {"generators_busy", &StepSeen::generators_busy, "The share of their time in which they had a batch."},
    {"ready_groups", &StepSeen::ready_groups, "That waited for the trainer at its end."},
  };
  static const PolicyKind kind = kind_with<ReallocationPolicy>(
    {"reallocation", "rl.reallocation", "ReallocationPolicy"},
    PolicyQuestion<V, Reallocation>{"reallocate", "Between two steps, unless GPUs are still moving.", &V::now,
      {
        {"step", &V::step, "Steps that have ended,"},
        {"steps", &V::steps, "of so many."},
        {"period", &V::period, "Steps that a change takes to show in full."},
        {"overlaps", &V::overlaps, "Whether generation goes on during training."},
        {"batch_groups", &V::batch_groups, "That a step trains on."},
        {"generators", &V::generators, "GPUs that generate now,"},
        {"trainers", &V::trainers, "and that train."},
        {"absent", &V::absent, "Generators that have failed, or that a spot market has taken."},
        {"options", [](const V& view) { return json_column(view.options, std::identity()); }, "Some valid numbers of generators, ascending. Others may be valid too."},
        {"history", recent_steps, step, "The last 32 steps at most, the latest last."},
      },
      Section<Reallocation>({
        key("generators", &Reallocation::generators, Count{0, kMostGpus}, "The GPUs that should generate. Default: no change."),
        key("trainers_generate", &Reallocation::trainers_generate, Flag{}, "Under `rl.trainers_generate`, whether they do in the next step. Default: if the estimate says that it pays."),
      }),
      {{"estimate", Section<SplitQuery>({
          required_key("generators", &SplitQuery::generators, Count{0, kMostGpus}, ""),
          key("response_tokens", &SplitQuery::response_tokens, Number{1, 1e9}, "Default: the last step's."),
        }), estimate_move,
        "`step_s`, `training_s` and `generation_s` of that split in closed form, and `move_s` to get there. Null if it is invalid or does not fit. Lengths default to the last step's."}}},
    kAsItIs);
  return kind;
}

const PolicyKind& sharing_kind() {
  using V = SharingView;
  static const ViewFields<PipelineState> pipeline{
    {"name", &PipelineState::name, ""},
    {"ended", &PipelineState::ended, ""},
    {"load", &PipelineState::load, "Unfinished rollouts on its replicas,"},
    {"backlog", &PipelineState::backlog, "and those that wait for room."},
    {"replicas", &PipelineState::replicas, "With those on their way to it."},
    {"open", &PipelineState::open, "Replicas that take its rollouts."},
  };
  static const PolicyKind kind = kind_with<SharingPolicy>(
    {"sharing", "rl.sharing.policy", "SharingPolicy"},
    PolicyQuestion<V, SharingDecision>{"share", "Whenever a pipeline's load changes, and again after each move. Colocated pipelines also ask when the turn is free.", &V::now,
      {
        {"colocated", &V::colocated, "Then they hand on a turn on all GPUs. Otherwise they exchange replicas."},
        {"pipelines", &V::pipelines, pipeline, "The others name them by their places here."},
        {"turn", &V::turn, "Who has it, or null."},
        {"waiting", &V::waiting, "For the turn, the longest first."},
        {"holders", [](const V& view) { return json_column(view.replicas, &SharedReplica::holder); }, "By replica: its pipeline; null if it is moving, down or spare."},
        {"first_holders", [](const V& view) { return json_column(view.replicas, &SharedReplica::first_holder); }, "The same at the start."},
        {"load", [](const V& view) { return json_column(view.replicas, &SharedReplica::load); }, "By replica."},
        {"spare", &V::spare, "Replicas of pipelines that have ended."},
        {"lend_below", [](const V& view) { return view.settings.lend_below; }, "As in `rl.sharing`,"},
        {"imbalance", [](const V& view) { return view.settings.imbalance; }, "as is this."},
      },
      Section<SharingDecision>({
        key("to", &SharingDecision::to, Count{0}, "The pipeline that gets `replica`, or a free turn. Default: no move; the turn to the first that waits."),
        key("replica", &SharingDecision::replica, Count{0}, "Its rollouts move to its holder's other replicas."),
        key("lend", &SharingDecision::lend, Flag{}, "The pipeline that has the turn gives it up, and goes on generating beside the next. It needs `rl.sharing.interference`."),
      })},
    kAsItIs);
  return kind;
}
// clang-format on

}  // namespace rehearse
