#include "scenarios/whole_run/basis.hpp"

namespace rehearse {

Condition condition_of(const Cluster& cluster, int nodes, const Sampled& sampled, const SaveCost& save) {
  Condition condition{nodes, sampled.step, save};
  for (const PoolDraw& draw : sampled.draws) {
    const Gpu& gpu = cluster.pools[draw.pool].gpu;
    const Watts idle = draw.gpus * gpu_power(gpu, gpu.power.idle, 1);
    condition.working += draw.working - idle;
    condition.hanging += draw.gpus * gpu_power(gpu, gpu.power.waiting, running_clock(gpu)) - idle;
  }
  return condition;
}

RunBasis basis_of(const Scenario& scenario, const Sampled& sampled) {
  const int nodes = scenario.workload().node_count();
  RunBasis basis{
      .campaign = {sampled.steps, sampled.step, condition_of(scenario.cluster(), nodes, sampled, {})},
      .draws = sampled.draws,
      .step_egress_usd = sampled.step_egress_usd,
      .sandbox_usd_per_hour = sampled.sandbox_usd_per_hour,
      .outages = sampled.outages};
  for (const PoolDraw& draw : sampled.draws) {
    const Pool& pool = scenario.cluster().pools[draw.pool];
    basis.campaign.idle_node +=
        draw.gpus * (gpu_power(pool.gpu, pool.gpu.power.idle, 1) + host_power_per_gpu(pool)) / nodes;
  }
  return basis;
}

}  // namespace rehearse
