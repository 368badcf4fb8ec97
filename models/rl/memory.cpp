#include "models/rl/memory.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/rl/prompts.hpp"

namespace rehearse {
namespace {

/// The CUDA context, graphs and communicators of an engine that has freed its weights and cache.
constexpr Bytes kSleepingEngine = 1.0 * kGiB;

class MemoryCheck {
 public:
  MemoryCheck(const RlJob& job, const RlPlan& plan) : job_(job), plan_(plan) {}

  // An engine takes its budget whatever it needs, so only what lies beside that is uncertain.
  void add_generation(const ReplicaPlan& generator, const GpuSet& set) {
    const RolePlan& trainer = plan_.trainer();
    const Bytes others = plan_.resident_on(set);
    MemoryVerdict verdict =
        set.trains ? allocator_of(trainer).verdict(others, Bytes(), Bytes()) : MemoryVerdict{others};
    verdict.needed += generator.budget;
    keep({verdict, Phase::rollout, set.pool, generator.key, generator.budget, others});

    // Engines wake their weights before their caches, and meet the trainer's with one gathered unit between.
    if (!trainer.gpus.overlaps(set.gpus)) return;
    const Bytes unit =
        size_of(Precision::bf16) * trainer.recipe.tp *
        std::ranges::max(trainer.plan.part_states.at(trainer.recipe.tp), {}, &PartState::largest_unit)
            .largest_unit();
    const Bytes own = plan_.served.weights(generator.serving) + unit +
                      (trainer.offloads_parameters ? trainer.weights : Bytes());
    keep({allocator_of(trainer).verdict(own + others + kSleepingEngine, unit, Bytes()), Phase::weight_sync,
          set.pool, generator.key, own, others});
  }

  void add_passes(const RolePlan& role, Phase phase, const MemoryUse& use, const GpuSet& set) {
    Footprint parts = use.fullest;
    const bool forward = phase == Phase::old_log_probs || phase == Phase::reference || role.frozen();
    if (role.frozen() || (forward && role.offloads_parameters)) parts.gradients = Bytes();
    if (role.frozen() || (forward && role.offloads_optimizer)) parts.optimizer = Bytes();
    if (role.borrows_weights && !plan_.trainer().offloads_parameters) parts.weights = Bytes();
    const Bytes others = plan_.resident_on(set, &role);
    const Bytes all = parts.allocated() + others +
                      (set.generates || job_.recipe.trainers_generate ? kSleepingEngine : Bytes());
    keep({allocator_of(role).verdict(all, parts.short_lived(), Bytes()), phase, set.pool,
          fmt::format("rl.{}", name_of(role.kind)), parts.allocated(), others, parts});
    if (use.storage_overflow) memory.host_overflow = use.storage_overflow;
  }

  void add_host(const GpuSet& set) {
    const Pool& pool = job_.cluster.pools[set.pool];
    Bytes offloaded =
        set.trains ? job_.others_on_host * std::min(pool.gpus_per_node, set.gpus.count) : Bytes();
    for (const RolePlan& role : plan_.roles) {
      if (role.gpus.overlaps(set.gpus))
        offloaded += role.offloaded() * std::min(pool.gpus_per_node, set.gpus.count);
    }
    if (pool.host.memory && offloaded > *pool.host.memory)
      memory.host_overflow = {set.pool, offloaded, *pool.host.memory};
  }

  RlMemory memory;

 private:
  static Allocator allocator_of(const RolePlan& role) { return {role.job, role.plan.layout.at(0)}; }

  void keep(PhaseMemory use) {
    use.capacity = job_.cluster.pools[use.pool].gpu.memory;
    memory.keep(std::move(use));
  }

  const RlJob& job_;
  const RlPlan& plan_;
};

}  // namespace

void RlMemory::keep(PhaseMemory use) {
  const auto same = std::ranges::find_if(
      phases, [&](const PhaseMemory& other) { return other.phase == use.phase && other.pool == use.pool; });
  if (same == phases.end()) return phases.push_back(std::move(use));
  if (use.needed > same->needed) *same = std::move(use);
}

const PhaseMemory& RlMemory::tightest() const {
  return *std::ranges::max_element(phases, {}, &PhaseMemory::pressure);
}

bool updates_fit(const RlJob& job, const RlPlan& plan) {
  MemoryCheck check(job, plan);
  for (const RolePlan& role : plan.roles) {
    if (role.frozen()) continue;
    TrainingJob longest = role.job;
    Recipe& passes = longest.recipe;
    passes.seq_len =
        std::max(passes.seq_len, (longest_sequence(job.recipe) + passes.cp - 1) / passes.cp * passes.cp);
    passes.global_batch *= 2;  // From the second pass on, gradients lie beside the activations.
    const MemoryUse use = memory_of(longest, StepPlan(longest));
    for (const GpuSet& set : plan.sets) {
      if (role.gpus.overlaps(set.gpus)) check.add_passes(role, Phase::update, use, set);
    }
  }
  for (const GpuSet& set : plan.sets) check.add_host(set);
  return check.memory.fits();
}

RlMemory memory_of(const RlContext& context, const std::deque<Role>& roles, RlMemory earlier) {
  MemoryCheck check(context.job, context.plan);
  check.memory = std::move(earlier);
  for (const GpuSet& set : context.plan.sets) {
    for (const ReplicaPlan& generator : context.plan.generators) {
      if (generator.gpus.overlaps(set.gpus)) check.add_generation(generator, set);
    }
    check.add_host(set);
  }
  for (const Role& role : roles) {
    for (const auto& [phase, use] : role.peak_memory()) {
      for (const GpuSet& set : context.plan.sets) {
        if (role.plan().gpus.overlaps(set.gpus)) check.add_passes(role.plan(), phase, use, set);
      }
    }
  }
  std::ranges::stable_sort(check.memory.phases, {}, &PhaseMemory::phase);
  return std::move(check.memory);
}

}  // namespace rehearse
