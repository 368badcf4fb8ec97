#include "models/rl/role.hpp"

#include <algorithm>

#include "models/architecture/flops.hpp"
#include "models/rl/prompts.hpp"
#include "models/training/step.hpp"

namespace rehearse {
namespace {

TrainingJob job_of(const RlContext& context, const RolePlan& plan, double factor) {
  TrainingJob job = plan.job;
  job.constants = context.job.constants;
  size_passes(job.recipe, plan.recipe, longest_sequence(context.job.recipe), factor);
  return job;
}

/// Otherwise no one replica can set the pace of all.
bool have_equal_shares(const Layout& layout) {
  return std::ranges::all_of(layout.at(0).workers, [](const Worker& each) { return each.batch_share == 1; });
}

Packing packing_of(const RoleRecipe& recipe) {
  if (!recipe.micro_batch_sequences) return Packing::balanced;
  return recipe.padding == Padding::none ? Packing::by_count : Packing::none;
}

Flops flops_of(const TrainingJob& job, const Batch& batch, StepWork work) {
  const Flops forward = ForwardFlops(job.model).matrices(batch.tokens) + batch.mixing;
  if (work == StepWork::forward) return forward;
  return model_flops(job, batch) + (job.recipe.recompute == Recompute::full ? forward : Flops());
}

double largest_micro_batch(const Batch& batch) {
  double tokens = 0;
  for (const std::vector<MicroBatch>& shares : batch.by_replica)
    tokens = std::max(tokens, std::ranges::max(shares, {}, &MicroBatch::tokens).tokens);
  return tokens;
}

}  // namespace

struct Role::Step {
  Step(Engine& engine, const TrainingJob& job, StepPlan step_plan, const Channels& channels,
       std::vector<RouteId> routes)
      : plan(std::move(step_plan)),
        graph(build_step_graph(job, plan, channels, plan.schedule.turns())),
        executor(engine, graph.tasks, std::move(routes)) {}

  StepPlan plan;
  StepGraph graph;
  Executor executor;
};

Role::Role(const RlContext& context, const RolePlan& plan, Folding folding)
    : context_(context),
      plan_(plan),
      folding_(have_equal_shares(plan.plan.layout) ? folding : Folding::off),
      job_(job_of(context, plan, 1)),
      forward_job_(job_of(context, plan, plan.recipe.forward_batch_factor)),
      channels_(job_, plan.plan, folding_),
      routes_(channels_.add_to(context.cluster)),
      track_(context.ledger.timeline.add_track(std::string(name_of(plan.kind)), "GPUs")) {
  const std::vector<int> gpus = plan.gpus.numbers();
  const Bytes weights = plan.offloads_parameters ? plan.weights : Bytes();
  const Bytes optimizer = plan.offloads_optimizer ? plan.optimizer : Bytes();
  fetch_weights_ = context.host_copy(gpus, weights, false);
  store_weights_ = context.host_copy(gpus, plan.frozen() ? Bytes() : weights, true);
  if (plan.borrows_weights && !context.plan.trainer().offloads_parameters) {
    store_weights_ = fetch_weights_;
    fetch_weights_ = in_order({context.host_copy(gpus, weights, true), fetch_weights_});
  }
  fetch_optimizer_ = context.host_copy(gpus, optimizer, false);
  store_optimizer_ = context.host_copy(gpus, optimizer, true);
}

Role::~Role() = default;

const TrainingJob& Role::job_for(StepWork work) const {
  return work == StepWork::forward ? forward_job_ : job_;
}

double Role::sequences_in_a_round(double length) const {
  const Recipe& recipe = job_.recipe;
  return plan_.plan.layout.replicas *
         (plan_.recipe.micro_batch_sequences ? recipe.micro_batch : recipe.seq_len / length);
}

Action Role::run(Phase phase, std::vector<Passes> steps) {
  Ledger& ledger = context_.ledger;
  const Use use = plan_.kind == RoleKind::reward_model ? Use::reward : Use::update;
  const auto show = [&ledger, this](std::string_view name) {
    return instant([&ledger, this, name] { ledger.timeline.set(track_, name); });
  };
  const auto occupy = [&ledger, this, use](int sign) {
    return instant([&ledger, this, use, sign] {
      for (const GpuRange part : plan_.gpus.parts) ledger.change(part, use, sign);
    });
  };
  const bool updates = steps.back().work == StepWork::update;
  std::vector<Action> actions{
      occupy(1), show("driver"),
      delay(context_.engine, context_.on_host(context_.loop().call_ms * kMillisecond)), show("fetch state"),
      fetch_weights_};
  if (updates) actions.push_back(fetch_optimizer_);
  for (Passes& passes : steps) {
    actions.emplace_back([this, phase, shared = std::make_shared<Passes>(std::move(passes))](
                             Engine::Callback done) { start(phase, std::move(*shared), std::move(done)); });
    actions.push_back(show("store state"));
  }
  if (updates) actions.push_back(store_optimizer_);
  actions.insert(actions.end(), {store_weights_, show(""), occupy(-1)});
  return context_.neighbours.locks->holding(plan_.gpus, ledger.during(phase, in_order(std::move(actions))));
}

void Role::start(Phase phase, Passes passes, Engine::Callback done) {
  const TrainingJob& job = job_for(passes.work);
  const Layout& layout = plan_.plan.layout;
  if (plan_.recipe.padding == Padding::cap)
    std::ranges::fill(passes.lengths, longest_sequence(context_.job.recipe));
  Batch batch = deal(job, layout, std::move(passes.lengths), packing_of(plan_.recipe));
  flops_ += flops_of(job, batch, passes.work);
  const bool backward = passes.work != StepWork::forward;
  Largest& largest = largest_[phase];
  const double tokens = largest_micro_batch(batch);
  if (std::pair(backward, tokens) > std::pair(largest.work != StepWork::forward, largest.tokens))
    largest = {batch, passes.work, tokens};

  if (folding_ == Folding::on) batch = pace_of(job, layout, std::move(batch));
  auto step = std::make_shared<Step>(
      context_.engine, job, StepPlan(job, plan_.plan, std::move(batch), passes.work), channels_, routes_);
  if (passes.work == StepWork::update) latest_update_ = step;
  running_ = step;
  context_.ledger.timeline.set(track_, phase == Phase::critic && !backward ? "values" : name_of(phase));
  // By an event, because the next step replaces the executor that calls this.
  step->executor.start([this, done = std::move(done), before = context_.interference.lost()] {
    context_.engine.after(context_.interference.lost() - before, done);
  });
}

std::map<Phase, MemoryUse> Role::peak_memory() const {
  std::map<Phase, MemoryUse> peaks;
  for (const auto& [phase, largest] : largest_) {
    const TrainingJob& job = job_for(largest.work);
    peaks[phase] = memory_of(job, StepPlan(job, plan_.plan, largest.batch, largest.work));
  }
  return peaks;
}

Breakdown Role::update_breakdown() const {
  if (!latest_update_) return {};
  const Step& step = *latest_update_;
  return StepTiming(step.plan, channels_, step.graph, step.executor.recording()).breakdown();
}

}  // namespace rehearse
