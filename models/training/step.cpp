#include "models/training/step.hpp"

#include "models/transformer/weights.hpp"

namespace rehearse {

TrainingStep::TrainingStep(const TrainingJob& job, const StepPlan& plan, Folding folding)
    : plan_(plan), channels_(job, plan, folding), graph_(build_step_graph(job, plan, channels_)) {}

void TrainingStep::start(Engine& engine, Engine::Callback done) {
  executor_.emplace(engine, graph_.tasks, engine.add_network(channels_.network())).start(std::move(done));
}

void TrainingStep::run_alone() {
  Engine engine;
  start(engine, [] {});
  engine.run();
}

StepTiming TrainingStep::timing() const {
  if (!executor_) throw SimulationError("the step was never started");
  return {plan_, channels_, graph_, executor_->recording()};
}

// Frozen weights need no gradient, which leaves two of a matrix's three products.
Flops model_flops(const TrainingJob& job, const Batch& batch) {
  const double products = job.recipe.lora_rank > 0 ? 2 : 3;
  return products * forward_flops(job.model, batch.tokens, 0) + 3 * forward_flops(job.model, 0, batch.pairs);
}

}  // namespace rehearse
