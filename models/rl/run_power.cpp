#include "models/rl/run_power.hpp"

#include <algorithm>

#include "models/training/clocks.hpp"
#include "models/training/step_power.hpp"

namespace rehearse {
namespace {

Watts engine_power(const Gpu& gpu, const EngineTimes& times, double clock) {
  return times.total() == Seconds() ? kernel_power(gpu, 0, clock) : energy_of(gpu, times) / times.total();
}

}  // namespace

// Every role's passes are taken to draw what the trainer's last update did.
std::vector<PoolDraw> run_power(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome) {
  const double compute_bound = stage_kernels(plan.trainer().job, plan.trainer().plan).front().compute_bound;
  const Breakdown update =
      outcome.update.total() > Seconds() ? outcome.update : Breakdown(Activity::compute, kHour);
  std::vector<PoolDraw> draws;
  for (std::size_t index = 0; index < plan.sets.size(); ++index) {
    const GpuSet& set = plan.sets[index];
    const GpuSeconds& uses = outcome.gpu_seconds[index];
    const Gpu& gpu = job.cluster.pools[set.pool].gpu;
    const double clock = running_clock(gpu);
    const Seconds passes = uses[Use::update] + uses[Use::reward];
    const Seconds idle = uses.total() - passes - uses[Use::rollout] - uses[Use::weight_sync];
    const Joules energy = energy_of(gpu, update * (passes / update.total()), compute_bound, clock) +
                          uses[Use::rollout] * engine_power(gpu, outcome.generation.times, clock) +
                          uses[Use::weight_sync] * gpu_power(gpu, gpu.power.waiting, clock) +
                          idle * gpu_power(gpu, gpu.power.idle, clock);
    auto draw = std::ranges::find(draws, set.pool, &PoolDraw::pool);
    if (draw == draws.end()) draw = draws.insert(draw, {set.pool});
    draw->gpus += set.gpus.count;
    draw->working += set.gpus.count * (energy / uses.total());
    draw->peak += set.gpus.count * kernel_power(gpu, 1, clock);
  }
  return draws;
}

}  // namespace rehearse
