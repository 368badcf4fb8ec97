#include <algorithm>

#include "models/reliability/checkpoint.hpp"
#include "models/rl/outages.hpp"
#include "models/rl/pipelines.hpp"
#include "models/rl/run_power.hpp"
#include "models/rl/sharing/sharing.hpp"
#include "scenarios/network_tables.hpp"
#include "scenarios/rl/result.hpp"
#include "scenarios/rl/shared_result.hpp"
#include "scenarios/whole_run/result.hpp"
#include "scenarios/whole_run/runs.hpp"
#include "sim/isolated.hpp"

namespace rehearse {
namespace {

Sampled sample_of(const RlJob& job, const RlPlan& plan, const RlOutcome& outcome) {
  const double egress =
      charges_egress(job.cluster) ? egress_usd(Topology(job.cluster), outcome.link_loads) : 0;
  return {.step = outcome.mean_step(),
          .draws = run_power(job, plan, outcome),
          .step_egress_usd = egress / outcome.step_count()};
}

double sandbox_price(const RlRecipe& recipe) {
  const bool any = recipe.agent && recipe.agent->sandboxes;
  return any ? recipe.agent->sandboxes->count * recipe.agent->sandboxes->usd_per_hour.value_or(0) : 0;
}

/// The GPUs idle once, for as long as the last pipeline runs, and each adds what its own work draws.
Result run_pipelines(const Scenario& scenario, const SimulationOptions& options) {
  const std::vector<RlPipeline> pipelines = plan_pipelines(scenario.rl().job);
  const SharedOutcome shared = run_together(pipelines, options.folding, options.timeline);
  Sampled all{.result = shared_result(pipelines, shared, scenario.notes())};
  for (const RlOutcome& outcome : shared.outcomes) all.step = std::max(all.step, outcome.duration());
  for (std::size_t run = 0; run < pipelines.size(); ++run) {
    const RlOutcome& outcome = shared.outcomes[run];
    const Sampled own = sample_of(pipelines[run].job, pipelines[run].plan, outcome);
    all.step_egress_usd += own.step_egress_usd * static_cast<double>(outcome.steps.size());
    for (std::size_t index = 0; index < own.draws.size(); ++index) {
      const auto& [pool, gpus, working, peak] = own.draws[index];
      const Gpu& gpu = scenario.cluster().pools[pool].gpu;
      const Watts idle = gpus * gpu_power(gpu, gpu.power.idle, 1);
      if (run == 0) all.draws.push_back({pool, gpus, idle, peak});
      Watts& sum = all.draws.at(index).working;
      sum = std::min(peak, sum + (working - idle) * (outcome.duration() / all.step));
    }
  }
  RunBasis basis = basis_of(scenario, 1, all);
  basis.sandbox_usd_per_hour = sandbox_price(scenario.rl().job.recipe);
  add_whole_run(scenario, basis, all.result);
  return std::move(all.result);
}

/// The trainer and a critic save one after the other.
void add_checkpoints(const Scenario& scenario, Folding folding, RunBasis& basis) {
  SaveCost& all = basis.campaign.whole.save;
  for (const RolePlan& role : scenario.rl().plan.roles) {
    if (role.frozen()) continue;
    const auto [stall, lag, reload] =
        save_cost(scenario, *scenario.reliability(), role.job, role.plan, folding);
    all = {scenario.reliability()->checkpoint.save.value_or(all.stall + stall), all.lag + lag,
           all.reload + reload};
    basis.checkpoint += checkpoint_size(role.job, role.plan);
  }
}

}  // namespace

Sampled sample_rl(const Scenario& scenario, const SimulationOptions& options) {
  const auto& [job, plan] = scenario.rl();
  const RlOutcome outcome = scenario.reliability() ? run_with_outages(job, plan, *scenario.reliability(),
                                                                      options.folding, options.timeline)
                                                   : run_alone(job, plan, options.folding, options.timeline);
  Sampled sampled = sample_of(job, plan, outcome);
  sampled.result = rl_result(scenario, outcome);
  return sampled;
}

Result run_post_training(const Scenario& scenario, const SimulationOptions& options) {
  const RlJob& job = scenario.rl().job;
  const RlPlan& plan = scenario.rl().plan;
  if (!job.recipe.pipelines.empty()) return run_pipelines(scenario, options);
  const std::optional<Reliability>& settings = scenario.reliability();
  const auto sample = [&] { return sample_rl(scenario, options); };
  Sampled sampled = settings ? isolated(sample) : sample();
  Result& result = sampled.result;
  RunBasis basis = basis_of(scenario, result["step_count"], sampled);
  basis.sandbox_usd_per_hour = sandbox_price(job.recipe);
  if (settings) {
    add_checkpoints(scenario, options.folding, basis);
    for (const GpuRange gpus : generator_nodes(job, plan))
      basis.campaign.expendable.push_back(gpus.count > 0);
  }
  if (result["generator_failures"] > 0) {
    basis.campaign.ideal_step =
        isolated([&] { return mean_of(run_alone(job, plan, options.folding, false).steps).time; });
    result.notes.emplace_back(
        "Step times include the failures of generators. Every seed behind the percentiles meets these same "
        "ones.");
  }
  add_whole_run(scenario, basis, result);
  return std::move(result);
}

}  // namespace rehearse
