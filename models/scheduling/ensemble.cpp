#include "models/scheduling/ensemble.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

#include "sim/distributions.hpp"

namespace rehearse {
namespace {

/// Levels of masters above the nodes, as EnsembleLauncher chooses them.
int default_depth(int nodes) { return (nodes > 1 ? 1 : 0) + (nodes > 64 ? 1 : 0) + (nodes > 2048 ? 1 : 0); }

/// Each master hands its children their shares one after another, so a leaf waits for its elder siblings at
/// each level.
double messages_before(int leaf, int leaves, int depth) {
  if (depth == 0) return 0;
  const auto fan_out = static_cast<int>(std::ceil(std::pow(leaves, 1.0 / depth) - 1e-9));
  int messages = 0;
  for (int level = 0; level < depth; ++level, leaf /= fan_out) messages += leaf % fan_out + 1;
  return messages;
}

}  // namespace

EnsembleRun run_ensemble(const ListedJob& job, int gpus_per_node, int seed) {
  const Ensemble& ensemble = job.ensemble.value();
  const long slots = 1L * (job.gpus.value() / ensemble.gpus_per_task) * ensemble.tasks_per_gpu;
  const int nodes = (*job.gpus + gpus_per_node - 1) / gpus_per_node;
  const bool central = ensemble.dispatcher == Dispatcher::central;
  EnsembleRun run{job.name, 1.0 * ensemble.tasks,
                  central ? 1 : static_cast<int>(std::min<long>(nodes, slots))};
  const int depth = central ? 0 : ensemble.depth.value_or(default_depth(nodes));
  const CappedLogNormal durations(ensemble.duration.mean.value(), ensemble.duration.sigma);
  RandomStream random(seed, "tasks of " + job.name);
  Seconds busy;
  for (long leaf = 0, task = 0; leaf < run.dispatchers; ++leaf) {
    const long own_slots = slots * (leaf + 1) / run.dispatchers - slots * leaf / run.dispatchers;
    const long last_task = ensemble.tasks * (slots * (leaf + 1) / run.dispatchers) / slots;
    std::priority_queue<Seconds, std::vector<Seconds>, std::greater<>> ends;
    for (Seconds now =
             ensemble.dispatch_time * messages_before(static_cast<int>(leaf), run.dispatchers, depth);
         task < last_task; ++task) {
      if (std::ssize(ends) == own_slots) {
        now = std::max(now, ends.top());
        ends.pop();
      }
      now += ensemble.dispatch_time;
      const Seconds duration(durations.draw(random));
      ends.push(now + duration);
      busy += duration;
      run.duration = std::max(run.duration, now + duration);
    }
  }
  run.busy_share = busy / (run.duration * static_cast<double>(slots));
  return run;
}

}  // namespace rehearse
