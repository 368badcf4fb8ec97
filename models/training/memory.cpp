#include "models/training/memory.hpp"

#include <algorithm>
#include <map>

namespace rehearse {
namespace {

/// What one pass leaves behind, and needs for a moment.
struct PassMemory {
  Bytes kept;
  Bytes kept_for_weights;
  Bytes logits;
  Bytes working;
};

PassMemory pass_memory(const TrainingJob& job, const std::vector<CountedUnit>& units) {
  const double factor = job.constants.framework.activation_memory;
  PassMemory memory;
  for (const auto& [unit, count] : units) {
    // What recomputation keeps is just the layers' inputs, in every framework.
    const bool only_input = job.recipe.recompute == Recompute::full && unit->recomputed > Bytes();
    memory.kept += count * unit->kept * (only_input ? 1 : factor);
    memory.kept_for_weights += count * unit->kept_for_weights;
    memory.logits += count * unit->logits;
    // An offloaded layer is on the GPU while it is copied, and so is its neighbour.
    memory.working = std::max(memory.working,
                              (unit->recomputed + 2 * job.recipe.offload.activations * unit->kept) * factor);
  }
  return memory;
}

/// What the loss needs for a moment, beyond the logits that are kept.
Bytes loss_memory(const TrainingJob& job, Bytes logits) {
  return logits * (job.constants.framework.logit_memory / size_of(Precision::fp32).value());
}

/// Follows a worker's order of passes to the moment at which it holds the most.
StageMemory peak_activations(const TrainingJob& job, const StepPlan& plan, UnitCosts& costs, int stage,
                             int replica) {
  const double offloaded = job.recipe.offload.activations;
  const Worker& worker = plan.layout.worker(stage, replica);
  std::map<std::pair<int, MicroBatch>, PassMemory> known;
  StageMemory now;
  StageMemory peak;
  for (const Pass& pass : plan.schedule.orders()[stage]) {
    const MicroBatch& batch = plan.batch.at(stage, replica, pass.micro_batch);
    const auto [entry, is_new] = known.try_emplace({pass.part, batch});
    if (is_new) entry->second = pass_memory(job, costs.of(plan.layout.parts[pass.part], worker, batch));
    const PassMemory& memory = entry->second;

    const int held = pass.is_forward() ? 1 : (pass.yields_input_gradient() ? -1 : 0);
    const int put_off =
        pass.kind == PassKind::input_gradient ? 1 : (pass.kind == PassKind::weight_gradient ? -1 : 0);
    StageMemory during = now;
    now.in_flight += held;
    now.activations += held * (1 - offloaded) * memory.kept + put_off * memory.kept_for_weights;
    now.offloaded += held * offloaded * memory.kept;
    now.logits += held * memory.logits;
    if (now.allocated() > during.allocated()) during = now;

    // The loss has freed its temporaries before any layer is recomputed. A pass that only makes the weights'
    // gradients does neither.
    const Bytes loss = loss_memory(job, memory.logits);
    if (held != 0 && loss + memory.logits >= memory.working) {
      during.logits += loss;
    } else if (held != 0) {
      during.activations += memory.working;
      during.logits = std::max(Bytes(), during.logits - memory.logits);
    }
    if (during.allocated() > peak.allocated()) peak = during;
  }
  if (plan.extra_in_flight.empty()) return peak;
  Bytes largest;
  for (const auto& [shape, memory] : known) largest = std::max(largest, memory.kept + memory.logits);
  peak.in_flight += plan.extra_in_flight[stage];
  peak.activations += plan.extra_in_flight[stage] * largest;
  return peak;
}

/// Without backward passes, one layer's activations or the logits are alive at a time.
StageMemory peak_of_forward(const StepPlan& plan, UnitCosts& costs, int stage, int replica) {
  StageMemory peak;
  for (const Pass& pass : plan.schedule.orders()[stage]) {
    const MicroBatch& batch = plan.batch.at(stage, replica, pass.micro_batch);
    for (const auto& [unit, count] :
         costs.of(plan.layout.parts[pass.part], plan.layout.worker(stage, replica), batch)) {
      const StageMemory during{.activations = unit->kept + unit->recomputed, .logits = unit->logits};
      if (during.allocated() > peak.allocated()) peak = during;
    }
  }
  return peak;
}

void add_state(const TrainingJob& job, const StageLayout& stage, double state_share, const Holding& holding,
               StageMemory& memory) {
  const Recipe& recipe = job.recipe;
  const StatePlacement placement = placement_of(recipe.zero);
  const double waste = job.constants.framework.state_memory;
  const auto place = [&memory](Bytes& on_gpu, Bytes size, double offloaded) {
    on_gpu += size * (1 - offloaded);
    memory.offloaded += size * offloaded;
  };
  for (const Sharding& sharding : shardings_of(stage, state_share)) {
    const Parameters& parameters = holding.*sharding.parameters;
    const auto share = [&](bool sharded) { return sharded ? sharding.share : 1.0; };
    place(memory.weights, recipe.element_size() * parameters.held * share(placement.gathered_on_use),
          recipe.offload.parameters);
    // Gradients that are reduced at once can follow their optimizer state off the GPU.
    place(memory.gradients,
          recipe.gradient_size() * parameters.trained * share(placement.gradients_sharded) * waste,
          placement.gradients_sharded ? recipe.offload.optimizer : 0);
    place(memory.optimizer, optimizer_state(recipe, parameters) * share(placement.optimizer_sharded) * waste,
          recipe.offload.optimizer);
  }
}

Bytes buffers_of(const TrainingJob& job, const PartState& state) {
  const Recipe& recipe = job.recipe;
  const StatePlacement placement = placement_of(recipe.zero);
  const double trained_share = state.units > 0 ? state.total.trained() / state.total.held() : 0;
  const double fresh_gradients =
      (placement.gradients_sharded ? state.largest_unit : state.largest_layer) * trained_share;
  const double gathered = state.largest_unit + (recipe.prefetches() ? state.largest_layer : 0);
  return recipe.element_size() * (fresh_gradients + (placement.gathered_on_use ? gathered : 0)) +
         job.constants.framework.workspace_gib * kGiB;
}

void add_overheads(const TrainingJob& job, StageMemory& memory) {
  memory.reserved = memory.allocated() * (1 + job.constants.framework.fragmentation);
  memory.needed = memory.reserved + job.constants.framework.runtime_gib * kGiB;
}

StageMemory worker_memory(const TrainingJob& job, const StepPlan& plan, UnitCosts& costs, int stage,
                          int replica) {
  const Worker& worker = plan.layout.worker(stage, replica);
  StageMemory memory = plan.work == StepWork::forward ? peak_of_forward(plan, costs, stage, replica)
                                                      : peak_activations(job, plan, costs, stage, replica);
  add_state(job, plan.layout.at(stage), worker.state_share, plan.holding_of(stage, worker.tp), memory);
  for (const int part : plan.schedule.parts_of(stage))
    memory.buffers = std::max(memory.buffers, buffers_of(job, plan.part_states.at(worker.tp)[part]));
  add_overheads(job, memory);
  memory.capacity = worker.memory;
  return memory;
}

bool same_as_previous(const StepPlan& plan, int stage, int replica) {
  const auto kind_of = [&](int which) {
    const Worker& worker = plan.layout.worker(stage, which);
    return std::tuple(worker.pool, worker.tp, worker.memory, worker.state_share);
  };
  bool same = replica > 0 && kind_of(replica) == kind_of(replica - 1);
  for (int index = 0; same && plan.batch.replicas_differ() && index < plan.batch.micro_batches(); ++index)
    same = plan.batch.at(stage, replica, index) == plan.batch.at(stage, replica - 1, index);
  return same;
}

std::optional<StorageOverflow> storage_overflow(const TrainingJob& job,
                                                const std::map<std::pair<int, int>, Bytes>& by_node) {
  const Cluster& cluster = job.cluster;
  std::optional<StorageOverflow> worst;
  for (const auto& [node, needed] : by_node) {
    const Host& host = cluster.pools[node.first].host;
    const std::optional<Bytes> capacity = job.recipe.offload.to == Storage::host ? host.memory : host.nvme;
    if (capacity && needed > *capacity && (!worst || needed > worst->needed))
      worst = {node.first, needed, *capacity};
  }
  return worst;
}

}  // namespace

int MemoryUse::tightest_stage() const {
  return static_cast<int>(std::ranges::max_element(stages, {}, &StageMemory::fullness) - stages.begin());
}

Bytes kept_by_pass(const TrainingJob& job, const std::vector<CountedUnit>& units) {
  return pass_memory(job, units).kept * (1 - job.recipe.offload.activations);
}

Bytes least_memory_needed(const TrainingJob& job, const StageLayout& stage, const Holding& holding,
                          Bytes activations) {
  StageMemory memory{.activations = activations, .buffers = job.constants.framework.workspace_gib * kGiB};
  add_state(job, stage, 1, holding, memory);
  add_overheads(job, memory);
  return memory.needed;
}

Bytes memory_needed(const TrainingJob& job, const StageLayout& stage, double state_share,
                    const PartState& state, const std::vector<CountedUnit>& units, double in_flight) {
  const PassMemory pass = pass_memory(job, units);
  const Bytes loss = loss_memory(job, pass.logits);
  StageMemory memory{
      .activations = in_flight * kept_by_pass(job, units) + std::max(pass.working, loss + pass.logits),
      .buffers = buffers_of(job, state)};
  add_state(job, stage, state_share, state.total, memory);
  add_overheads(job, memory);
  return memory.needed;
}

MemoryUse memory_of(const TrainingJob& job, const StepPlan& plan) {
  UnitCosts costs(job);
  MemoryUse use;
  std::map<std::pair<int, int>, Bytes> offloaded;  // By pool and node.
  for (int stage = 0; stage < plan.layout.stages; ++stage) {
    StageMemory memory;
    for (int replica = 0; plan.layout.has(stage, replica); ++replica) {
      if (!same_as_previous(plan, stage, replica)) memory = worker_memory(job, plan, costs, stage, replica);
      if (replica == 0) use.stages.push_back(memory);
      if (memory.fullness() > use.stages.back().fullness()) use.stages.back() = memory;
      if (memory.allocated() > use.fullest.allocated()) use.fullest = memory;
      if (!job.recipe.offload.any()) continue;
      for (const int gpu : plan.layout.worker_gpus(stage, replica))
        offloaded[{job.cluster.pool_of(gpu), job.cluster.node_of(gpu)}] += memory.offloaded;
    }
  }
  use.storage_overflow = storage_overflow(job, offloaded);
  return use;
}

// A stage that has only the last part can always run a backward pass instead, which the schedule puts first.
std::vector<int> room_for_forwards(const TrainingJob& job, const StepPlan& plan) {
  const MemoryUse use = memory_of(job, plan);
  std::vector<int> extra;
  for (const StageMemory& stage : use.stages) {
    const auto index = static_cast<int>(extra.size());
    const StageOrder& order = plan.schedule.orders()[index];
    const std::vector<int>& parts = plan.schedule.parts_of(index);
    const bool only_last = parts.size() == 1 && plan.layout.parts[parts.front()].last;
    const auto beyond =
        static_cast<int>(std::ranges::count_if(order, &Pass::is_forward)) - peak_in_flight(order);
    const Bytes each = (stage.activations + stage.logits) / std::max(1, stage.in_flight) *
                       (stage.reserved / stage.allocated());
    const double fitting =
        std::clamp((stage.capacity - stage.needed) / std::max(each, Bytes(1)), 0.0, 1.0 * plan.layout.stages);
    extra.push_back(
        only_last ? 0 : std::min(beyond, job.recipe.extra_in_flight.value_or(static_cast<int>(fitting))));
  }
  return extra;
}

}  // namespace rehearse
