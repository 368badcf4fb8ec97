#include <fmt/format.h>
#include <fmt/ranges.h>

#include "models/training/allocation/allocation.hpp"
#include "models/training/bounds.hpp"
#include "models/training/schedules/schedule.hpp"
#include "scenarios/keys/stage_keys.hpp"
#include "scenarios/policies/estimates.hpp"
#include "scenarios/policies/question.hpp"

namespace rehearse {
namespace {

using namespace codec;

struct AllocationAnswer {
  std::vector<ListedStage> stages;
  std::optional<int> gpus;
  std::optional<int> first_gpu;
  bool balance = false;
};

Assignment assignment_of(const TrainingJob& job, AllocationAnswer answer) {
  const GpuRange available = available_gpus(job);
  const int first = answer.first_gpu.value_or(available.first);
  return {{first, answer.gpus.value_or(available.end() - first)},
          std::move(answer.stages),
          answer.balance ? Balancing::always : Balancing::none};
}

Json estimate_assignment(const TrainingJob& job, const AllocationAnswer& answer) {
  return json_of_estimate([&] {
    TrainingJob trial = job;
    Assignment assignment = assignment_of(job, answer);
    const Balancing balancing = assignment.balancing.value();
    allocate(trial, std::move(assignment), balancing);
    return estimate_step(trial, Topology(trial.cluster));
  });
}

/// A stage's order as text, or as a list of its words.
struct PassWords : Text {
  [[nodiscard]] std::string read(const Node& node) const {
    if (!node.is_list()) return Text::read(node);
    return fmt::format("{}", fmt::join(ListOf{Text{"a pass"}}.read(node), " "));
  }
};

/// Rounded, so that micro-batches of nearly one size make one question.
double over_forward(const Pipeline& pipeline, Seconds time) {
  return std::round(100 * (time / pipeline.forward)) / 100;
}

// clang-format off
const auto& order_question() {
  using V = const Pipeline&;
  static const PolicyQuestion<Pipeline, OneKey<std::vector<std::string>>> question{
    "order", "Before the run, once for each shape of pipeline. The answer is kept for the same view.", kBeforeTheRun,
    {
      {"stages", &Pipeline::stages, ""},
      {"parts", &Pipeline::parts, "Of the model: stages times `virtual_stages`."},
      {"micro_batches", &Pipeline::micro_batches, ""},
      {"input_gradient", [](V view) { return over_forward(view, view.input_gradient); }, "The time of that pass, over a forward pass's."},
      {"weight_gradient", [](V view) { return over_forward(view, view.weight_gradient); }, "The same."},
    },
    one_key<std::vector<std::string>>("orders", ListOf{PassWords{{"a stage's passes"}}}, "One for each stage, as in `training.stage_orders`: `F0 F1 B0 B1`."),
  };
  return question;
}
// clang-format on

std::any start_schedule(const PolicyKind& kind, const ExternalPolicy& policy, const Cluster& cluster) {
  const auto decide = [&kind, policy, &cluster](Pipeline pipeline) {
    const std::scoped_lock lock(policy.memo->mutex);
    std::any& known = policy.memo->answers[json_text(json_of_view(order_question().view, pipeline))];
    if (!known.has_value()) {
      PolicySession session(kind, policy, cluster);
      session.options(Section<ScheduleTraits>({}));
      pipeline.written_orders = order_question().ask(session, pipeline).value;
      known = session.reading("order", Seconds(), [&] { return written_schedule(pipeline); });
    }
    return std::any_cast<std::vector<StageOrder>>(known);
  };
  return SchedulePolicy{policy.choice.label(), "", decide};
}

}  // namespace

// clang-format off
const PolicyKind& training_allocation_kind() {
  using V = const TrainingJob&;
  using A = AllocationAnswer;
  static const Section<A> answer({
    key("stages", &A::stages, ListOf{listed_stage_keys()}, "As `training.stages`: layers, replicas, pools and shares of the batch. Default: ranks fill the GPUs in order."),
    key("gpus", &A::gpus, Count{1, kMostGpus}, "The job uses only so many,"),
    key("first_gpu", &A::first_gpu, Count{0, kMostGpus}, "from this one of the cluster on."),
    key("balance", &A::balance, Flag{}, "Layers and shares then go by speed, as under `proportional`."),
  });
  static const PolicyKind kind = kind_with<AllocationPolicy>(
    {"training-allocation", "training.allocation", "AllocationPolicy"},
    PolicyQuestion<TrainingJob, A>{"allocate", "Before the run.", kBeforeTheRun,
      {
        {"gpus", [](V job) { return available_gpus(job).count; }, "That the job may use,"},
        {"first_gpu", [](V job) { return available_gpus(job).first; }, "from this one on. GPUs are numbered through the pools."},
        {"layers", [](V job) { return job.model.layers; }, ""},
        {"tp", [](V job) { return job.recipe.tp; }, ""},
        {"pp", [](V job) { return job.recipe.pp; }, ""},
        {"cp", [](V job) { return job.recipe.cp; }, ""},
        {"global_batch", [](V job) { return job.recipe.global_batch; }, ""},
        {"seq_len", [](V job) { return job.recipe.seq_len; }, ""},
      },
      answer,
      {{"estimate", answer, estimate_assignment, kEstimateHelp}}},
    assignment_of);
  return kind;
}
// clang-format on

const PolicyKind& pipeline_schedule_kind() {
  static const PolicyKind kind{"schedule",
                               "training.schedule",
                               "SchedulePolicy",
                               registered_policies<SchedulePolicy>(),
                               {order_question().info()},
                               {},
                               {},
                               start_schedule};
  return kind;
}

}  // namespace rehearse
