#include "models/training/listed_layout.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "platforms/gpu_range.hpp"

namespace rehearse {
namespace {

std::string key_of(std::size_t stage, std::size_t entry) {
  return fmt::format("training.stages.{}.replicas.{}", stage, entry);
}

/// Hands out each GPU once.
class GpuStock {
 public:
  explicit GpuStock(const Cluster& cluster)
      : cluster_(cluster), taken_(cluster.gpus()), next_(cluster.pools.size()) {}

  /// Before any `take`.
  void reserve(const ListedReplicas& entry, int cp, const std::string& key) {
    const GpuRange range =
        select_gpus(cluster_, {cluster_.pools[pool_of(entry, key)].name, {}, entry.first_gpu}, key);
    const double wanted = 1.0 * entry.count * *entry.tp * cp;
    if (wanted > range.count) refuse_shortage(entry, wanted, range.count, key);
    for (int gpu = range.first; gpu < range.first + wanted; ++gpu) {
      if (taken_[gpu])
        refuse(key + ".first_gpu", "another replica has some of these GPUs; start at a free one");
      taken_[gpu] = true;
    }
  }

  void take(const ListedReplicas& entry, int cp, const std::string& key, std::vector<int>& into) {
    const int pool = pool_of(entry, key);
    const GpuRange range = range_of_pool(cluster_, pool);
    const double wanted = 1.0 * entry.count * *entry.tp * cp;
    for (int found = 0; found < wanted; ++found) {
      while (!entry.first_gpu && next_[pool] < range.count && taken_[range.first + next_[pool]])
        ++next_[pool];
      const int gpu = entry.first_gpu ? *entry.first_gpu + found : next_[pool]++;
      if (gpu >= range.count) refuse_shortage(entry, wanted, found, key);
      into.push_back(range.first + gpu);
    }
  }

 private:
  [[nodiscard]] int pool_of(const ListedReplicas& entry, const std::string& key) const {
    if (!entry.pool && cluster_.pools.size() > 1)
      refuse(key + ".pool", "is missing; the cluster has several pools, so name one");
    return entry.pool ? cluster_.pool_named(*entry.pool, key + ".pool") : 0;
  }

  [[noreturn]] void refuse_shortage(const ListedReplicas& entry, double wanted, int left,
                                    const std::string& key) const {
    refuse(key, fmt::format("needs {:.0f} GPUs, but pool '{}' has {} left; list fewer replicas, or add nodes",
                            wanted, cluster_.pools[pool_of(entry, key)].name, left));
  }

  const Cluster& cluster_;
  std::vector<bool> taken_;
  std::vector<int> next_;  // By pool.
};

/// Scales them to a mean of 1.
void normalise(std::vector<Worker>& workers, double Worker::*share) {
  double sum = 0;
  for (const Worker& worker : workers) sum += worker.*share;
  const bool even = std::ranges::count(workers, workers.front().*share, share) == std::ssize(workers);
  for (Worker& worker : workers)
    worker.*share = even ? 1 : worker.*share * static_cast<double>(workers.size()) / sum;
}

void check_entry(const TrainingJob& job, const ListedReplicas& entry, const ListedReplicas& first,
                 int largest, const std::string& key) {
  const Recipe& recipe = job.recipe;
  const int tp = *entry.tp;
  check_tensor_degree(job.model, tp, job.model.heads * tp, key + ".tp");
  if (largest % tp != 0)
    refuse(key + ".tp",
           fmt::format(
               "got {}, but replicas exchange gradients in slices, so it must divide the stage's largest, {}",
               tp, largest));
  if (tp != largest && job.model.experts > 0)
    refuse(key + ".tp",
           fmt::format("got {}, but with experts a stage's replicas need one degree; use {}", tp, largest));
  if (entry.state_share == first.state_share) return;
  if (recipe.zero == 0)
    refuse(key + ".state_share", "nothing is sharded under zero: 0; raise that, or remove this");
  if (recipe.shard_size || recipe.local_steps || recipe.ep > 1)
    refuse(
        key + ".state_share",
        "needs state that is sharded over the whole stage; remove this, or shard_size, local_steps and ep");
}

bool split_alike(const StageLayout& one, const StageLayout& other) {
  return std::ranges::equal(one.workers, other.workers, [](const Worker& a, const Worker& b) {
    return std::abs(a.batch_share - b.batch_share) < 1e-9;
  });
}

}  // namespace

void adopt_stages(std::vector<ListedStage> stages, Recipe& recipe) {
  constexpr std::size_t kMostStages = 1024;
  if (stages.size() > kMostStages)
    refuse("training.stages", fmt::format("the limit is {} stages", kMostStages));
  recipe.stage_layers.clear();
  int largest = 1;
  for (std::size_t index = 0; index < stages.size(); ++index) {
    ListedStage& stage = stages[index];
    if (stage.layers.has_value() != stages.front().layers.has_value())
      refuse(fmt::format("training.stages.{}.layers", index), "give the layers of every stage, or of none");
    if (stage.layers) recipe.stage_layers.push_back(*stage.layers);
    for (ListedReplicas& entry : stage.replicas) {
      entry.tp = entry.tp.value_or(recipe.tp);
      if (!entry.pool) entry.pool = recipe.pool;
      largest = std::max(largest, *entry.tp);
    }
  }
  recipe.tp = largest;
  recipe.pp = static_cast<int>(stages.size());
  recipe.stages = std::move(stages);
}

// Stages that have the same replicas lose them in turn, and so are alike again.
bool drop_replica(const Cluster& cluster, Recipe& recipe) {
  const auto pool_of = [&](const ListedReplicas& entry) {
    return entry.pool ? cluster.pool_named(*entry.pool, "training.stages") : 0;
  };
  std::vector<int> wanted(cluster.pools.size());
  std::vector<int> widths;
  for (ListedStage& stage : recipe.stages) {
    int& width = widths.emplace_back();
    for (ListedReplicas& entry : stage.replicas) {
      entry.first_gpu.reset();
      wanted[pool_of(entry)] += entry.count * entry.tp.value() * recipe.cp;
      width += entry.count;
    }
  }
  std::pair most{false, 1};  // Whether its pool is short of GPUs, and its stage's replicas.
  ListedReplicas* chosen = nullptr;
  for (std::size_t stage = 0; stage < widths.size(); ++stage) {
    for (ListedReplicas& entry : recipe.stages[stage].replicas) {
      const std::pair own{wanted[pool_of(entry)] > cluster.pools[pool_of(entry)].gpus(), widths[stage]};
      if (widths[stage] == 1 || own <= most) continue;
      most = own;
      chosen = &entry;
    }
  }
  if (chosen == nullptr) return false;
  --chosen->count;
  for (ListedStage& stage : recipe.stages)
    std::erase_if(stage.replicas, [](const ListedReplicas& entry) { return entry.count == 0; });
  return true;
}

Layout listed_layout(const TrainingJob& job) {
  const Recipe& recipe = job.recipe;
  if (recipe.cp_mode == ContextMode::per_sequence)
    refuse("training.cp_mode", "per-sequence needs replicas that are all alike; use ring, or remove stages");
  GpuStock stock(job.cluster);
  const auto for_each_entry = [&](const auto& visit) {
    for (std::size_t stage = 0; stage < recipe.stages.size(); ++stage) {
      for (std::size_t at = 0; at < recipe.stages[stage].replicas.size(); ++at)
        visit(stage, recipe.stages[stage].replicas[at], key_of(stage, at));
    }
  };
  Layout layout{.cp = recipe.cp, .stages = recipe.pp, .by_stage = std::vector<StageLayout>(recipe.pp)};
  for_each_entry([&](std::size_t stage, const ListedReplicas& entry, const std::string& key) {
    layout.by_stage[stage].tp = std::max(layout.by_stage[stage].tp, *entry.tp);
    if (entry.first_gpu) stock.reserve(entry, recipe.cp, key);
  });
  for_each_entry([&](std::size_t stage, const ListedReplicas& entry, const std::string& key) {
    check_entry(job, entry, recipe.stages[stage].replicas.front(), layout.by_stage[stage].tp, key);
    const auto first = static_cast<int>(layout.gpus.size());
    stock.take(entry, recipe.cp, key, layout.gpus);
    for (int rank = first; rank < std::ssize(layout.gpus); rank += *entry.tp * recipe.cp) {
      layout.by_stage[stage].workers.push_back({.first_rank = rank,
                                                .tp = *entry.tp,
                                                .batch_share = entry.batch_share,
                                                .state_share = entry.state_share});
    }
  });
  for (StageLayout& stage : layout.by_stage) {
    normalise(stage.workers, &Worker::batch_share);
    normalise(stage.workers, &Worker::state_share);
    layout.replicas = std::max(layout.replicas, stage.replicas());
    layout.aligned = layout.aligned && split_alike(stage, layout.at(0));
  }
  return layout;
}

}  // namespace rehearse
