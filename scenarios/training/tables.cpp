#include "scenarios/training/tables.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

namespace rehearse {
namespace {

struct MemoryKind {
  const char* name;
  Bytes StageMemory::*size;
};

constexpr auto kMemoryKinds = std::to_array<MemoryKind>({{"weights", &StageMemory::weights},
                                                         {"gradients", &StageMemory::gradients},
                                                         {"optimizer", &StageMemory::optimizer},
                                                         {"activations", &StageMemory::activations},
                                                         {"logits", &StageMemory::logits},
                                                         {"buffers", &StageMemory::buffers}});

Table stage_table(const StepPlan& plan, const MemoryUse& memory) {
  Table table{"stages",
              "Memory per GPU by stage, in GiB",
              {{"stage", "stage", Unit::count}, {"layers", "layers", Unit::count}},
              {}};
  for (const MemoryKind& kind : kMemoryKinds)
    table.columns.push_back({fmt::format("{}_gib", kind.name), kind.name, Unit::gib});
  table.columns.push_back({"needed_gib", "needed", Unit::gib});
  table.columns.push_back({"capacity_gib", "capacity", Unit::gib});
  for (int index = 0; index < plan.layout.stages; ++index) {
    const StageMemory& stage = memory.stages[index];
    std::vector<double>& row = table.rows.emplace_back(std::vector<double>{1.0 * index, 0});
    for (const int part : plan.schedule.parts_of(index)) row.back() += plan.layout.parts[part].layers();
    for (const MemoryKind& kind : kMemoryKinds) row.push_back(stage.*kind.size / kGiB);
    row.insert(row.end(), {stage.needed / kGiB, stage.capacity / kGiB});
  }
  return table;
}

Table replica_table(const TrainingJob& job, const StepPlan& plan) {
  constexpr std::size_t kMostShown = 40;
  Table table{"replicas",
              "Who does what; the shares are of the stage's, for one replica",
              {{"stage", "stage", Unit::count},
               {"replicas", "replicas", Unit::count},
               {"tp", "tp", Unit::count},
               {"first_gpu", "first GPU", Unit::count},
               {"batch_share", "batch", Unit::share},
               {"state_share", "state", Unit::share}},
              {}};
  const Layout& layout = plan.layout;
  for (int stage = 0; stage < layout.stages; ++stage) {
    int replica = 0;
    for (const ListedReplicas& entry : job.recipe.stages[stage].replicas) {
      const Worker& worker = layout.worker(stage, std::exchange(replica, replica + entry.count));
      table.row_names.push_back(job.cluster.pools[worker.pool].name);
      table.rows.push_back({1.0 * stage, 1.0 * entry.count, 1.0 * worker.tp,
                            1.0 * layout.gpus[worker.first_rank] - job.cluster.first_gpu(worker.pool),
                            worker.batch_share / layout.at(stage).replicas(),
                            worker.state_share / layout.at(stage).shard});
    }
  }
  table.minor = table.rows.size() > kMostShown;
  return table;
}

Table pool_table(const TrainingJob& job, const StepTiming& timing, const std::optional<Round>& round) {
  Table table{"pools",
              "How each pool's GPUs spend a step",
              {{"gpus", "GPUs", Unit::count},
               {"busy", "busy", Unit::share},
               {"pipeline_bubble", "bubble", Unit::share},
               {"dp", "data-parallel waits", Unit::share},
               {"traffic", "other traffic", Unit::share},
               {"waiting_for_host", "host and input", Unit::share}},
              {}};
  for (auto [pool, times] : timing.breakdown_by_pool()) {
    const double gpus = std::round(times.total() / timing.step());
    if (round) times[Activity::dp] += gpus * (round->mean_step - round->inner_step);
    using enum Activity;
    const auto share = [&times = times](auto... activities) {
      return (times[activities] + ...) / times.total();
    };
    table.row_names.push_back(job.cluster.pools[pool].name);
    table.rows.push_back({gpus, share(compute, recompute, optimizer), share(pipeline_bubble), share(dp),
                          share(tp, cp, ep, pp, offload), share(host, input)});
  }
  return table;
}

std::string describe_stage(const ListedStage& stage) {
  std::map<std::pair<std::string, int>, int> counts;
  for (const ListedReplicas& entry : stage.replicas)
    counts[{entry.pool.value_or(""), entry.tp.value_or(1)}] += entry.count;
  std::string text;
  for (const auto& [kind, count] : counts)
    text += fmt::format("{}{} x tp {}{}{}", text.empty() ? "" : " + ", count, kind.second,
                        kind.first.empty() ? "" : " on ", kind.first);
  return text;
}

}  // namespace

Split memory_split(const StageMemory& memory) {
  Split split{{"memory_gib", "Memory of the fullest GPU", Unit::gib}, {}};
  for (const auto& [name, size] : kMemoryKinds)
    split.parts.push_back({{name, name, Unit::gib}, memory.*size / kGiB});
  return split;
}

std::vector<Table> training_tables(const TrainingJob& job, const StepPlan& plan, const MemoryUse& memory,
                                   const StepTiming& timing, const std::optional<Round>& round) {
  std::vector<Table> tables{stage_table(plan, memory)};
  if (!job.recipe.stages.empty()) tables.push_back(replica_table(job, plan));
  if (job.cluster.pools.size() > 1) tables.push_back(pool_table(job, timing, round));
  return tables;
}

std::string describe_stages(const std::vector<ListedStage>& stages) {
  std::vector<std::string> runs;
  for (auto first = stages.begin(); first != stages.end();) {
    const std::string kind = describe_stage(*first);
    const auto end = std::find_if(
        first, stages.end(), [&kind](const ListedStage& stage) { return describe_stage(stage) != kind; });
    runs.push_back(fmt::format("{} stage{} of {}", end - first, end - first > 1 ? "s" : "", kind));
    first = end;
  }
  return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace rehearse
