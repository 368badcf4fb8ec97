#include "models/rl/outages.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "models/reliability/faults.hpp"

namespace rehearse {

std::vector<GpuRange> generator_nodes(const RlJob& job, const RlPlan& plan) {
  std::map<int, GpuRange> by_node;
  for (const GpuSet& set : plan.sets) {
    const int size = job.cluster.pools[set.pool].gpus_per_node;
    const int origin = job.cluster.first_gpu(set.pool);
    for (int gpu = origin + (set.gpus.first - origin) / size * size; gpu < set.gpus.end(); gpu += size) {
      GpuRange& gpus = by_node.try_emplace(gpu, GpuRange{gpu, size}).first->second;
      if (set.trains || !set.generates) gpus.count = 0;
    }
  }
  std::vector<GpuRange> nodes(by_node.size());
  std::ranges::transform(by_node, nodes.begin(), [](const auto& entry) { return entry.second; });
  return nodes;
}

// Generators take the spares, or the new nodes, that the trainer would.
RlOutcome run_with_outages(const RlJob& job, const RlPlan& plan, const Reliability& settings, Folding folding,
                           bool with_timeline) {
  constexpr int kMostFailures = 1'000'000;
  const std::vector<GpuRange> nodes = generator_nodes(job, plan);
  FaultStream faults(settings, static_cast<int>(nodes.size()), job.seed);
  Engine engine;
  RlLoop loop(engine, job, plan, folding, with_timeline);
  std::vector<Seconds> spare_from(settings.spares);
  int failures = 0;
  const auto wait_for_node = [&](Seconds repair) {
    if (settings.policy() == Recovery::replace) return Seconds();
    const auto spare = std::ranges::min_element(spare_from);
    if (spare == spare_from.end() || *spare >= Engine::now() + repair) return repair;
    return std::max(Seconds(), std::exchange(*spare, Engine::now() + repair) - Engine::now());
  };
  std::function<void()> await_fault;
  const auto strike = [&] {
    if (loop.ended()) return;
    const Fault fault = faults.take();
    bool struck = false;
    for (const GpuRange gpus : std::span(nodes).subspan(
             fault.node, std::min<std::size_t>(fault.nodes, nodes.size() - fault.node))) {
      if (gpus.count == 0) continue;
      struck = true;
      const Seconds wait = std::max(Seconds(), wait_for_node(*fault.repair) - settings.detection);
      loop.rollouts().lose(gpus, settings.detection, wait + settings.restart.value_or(settings.startup));
    }
    failures += struck ? 1 : 0;
    if (failures < kMostFailures) await_fault();
  };
  await_fault = [&] {
    if (faults.next_time() < kNever)
      engine.after(std::max(Seconds(), faults.next_time() - Engine::now()), strike);
  };
  if (std::ranges::any_of(nodes, [](GpuRange gpus) { return gpus.count > 0; })) await_fault();
  loop.start([] {});
  engine.run();
  RlOutcome outcome = loop.outcome();
  outcome.generator_failures = failures;
  return outcome;
}

}  // namespace rehearse
