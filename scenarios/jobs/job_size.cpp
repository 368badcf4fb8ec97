#include "scenarios/jobs/job_size.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "scenarios/keys/keys.hpp"
#include "scenarios/whole_run/stepped_workload.hpp"

namespace rehearse {
namespace {

/// GPUs in each pool.
using ByPool = std::vector<int>;

int sum_of(const ByPool& gpus) { return std::reduce(gpus.begin(), gpus.end()); }

bool spans_pools(const ByPool& gpus) { return std::ranges::max(gpus) < sum_of(gpus); }

/// At any depth.
bool mentions(const Node& block, std::string_view key) {
  return std::ranges::any_of(block.children,
                             [key](const Node& child) { return child.name == key || mentions(child, key); });
}

/// The least that its keys ask for.
std::optional<int> declared_gpus(const Blocks& blocks) {
  if (const std::optional<Recipe>& own = blocks.training) {
    if (own->gpus || !own->dp || !own->stages.empty()) return own->gpus;
    return static_cast<int>(std::min<double>(kMostGpus + 1, 1.0 * *own->dp * own->tp * own->pp * own->cp));
  }
  if (blocks.serving) {
    int gpus = 0;
    for (const Serving& replicas : blocks.serving->replicas) {
      if (!replicas.gpus) return std::nullopt;
      gpus += *replicas.gpus;
    }
    return gpus;
  }
  if (blocks.rl->colocated() || !blocks.rl->train.gpus) return blocks.rl->gpus;
  int gpus = *blocks.rl->train.gpus;
  for (const Serving& serving : blocks.rl->rollout) gpus += serving.gpus.value_or(0);
  return gpus;
}

class JobSizer {
 public:
  JobSizer(ListedJob& job, const JobScenario& own, const Cluster& cluster)
      : job_(job), own_(own), cluster_(cluster), allowed_(cluster.pools.size()) {
    for (const int node : job.node_ids)
      allowed_[cluster.pool_of_node(node)] += cluster.pools[cluster.pool_of_node(node)].gpus_per_node;
    const Node* named = job.training ? job.training->find("pool") : nullptr;
    for (int pool = 0; job.node_ids.empty() && pool < std::ssize(allowed_); ++pool) {
      const std::string& name = cluster.pools[pool].name;
      const bool elsewhere = named != nullptr && named->text != name &&
                             cluster.pool_named(named->text, own.key + ".training.pool") != pool;
      if (!elsewhere && (job.pools.empty() || std::ranges::count(job.pools, name) > 0))
        allowed_[pool] = cluster.pools[pool].gpus();
    }
    if (sum_of(allowed_) == 0)
      refuse(own.key + ".pools", "lacks the pool that training.pool names; remove one of the two");
    const auto first = static_cast<int>(std::ranges::find_if(allowed_, [](int gpus) { return gpus > 0; }) -
                                        allowed_.begin());
    first_pool_ = job.pools.empty() || !job.node_ids.empty() || named != nullptr
                      ? first
                      : cluster.pool_named(job.pools.front(), own.key);
  }

  void settle(Notes& notes) {
    if (!job_.is_modelled() && !job_.node_ids.empty() && spans_pools(allowed_))
      refuse(own_.key + ".node_ids", "a job without a model runs within one pool; name nodes of one");
    if (job_.is_modelled()) take_what_it_needs();
    if (!job_.gpus) job_.gpus = most_in_first_pool();
    if (job_.elastic) check_elastic();
    if (!job_.node_ids.empty()) share_nodes();
    if (job_.is_modelled()) settle_steps(notes);
  }

 private:
  [[nodiscard]] const Node& block() const { return job_.work(); }
  [[nodiscard]] bool names_pools() const {
    return mentions(block(), "pool") || mentions(block(), "allocation") ||
           (job_.reliability && mentions(*job_.reliability, "pool"));
  }
  [[nodiscard]] int most_in_first_pool() const {
    return std::min(allowed_[first_pool_], job_.elastic ? job_.elastic->max_gpus : kMostGpus);
  }

  // A job that leaves its length to the scheduler's `steps` has none yet, and its own reliability needs one.
  [[nodiscard]] Scenario on(const ByPool& gpus) const {
    const bool lacks_length = job_.training && !has_run_length(*job_.training);
    return own_.on({first_gpus(cluster_, gpus, job_.node_ids),
                    lacks_length ? std::optional(job_.steps.value_or(1)) : std::nullopt});
  }

  /// What its block takes of these GPUs. Where it says which GPUs it has, the gaps between them are its too.
  [[nodiscard]] ByPool footprint(const ByPool& offered) const {
    const Scenario scenario = on(offered);
    const Cluster& view = scenario.cluster();
    const bool with_gaps = mentions(block(), "first_gpu");
    ByPool used(offered.size());
    for (const int gpu : scenario.workload().gpus()) {
      int& own = used[view.pool_of(gpu)];
      own = with_gaps ? std::max(own, gpu + 1 - view.first_gpu(view.pool_of(gpu))) : own + 1;
    }
    return used;
  }

  [[nodiscard]] ByPool first_of_allowed(int gpus) const {
    ByPool first = allowed_;
    for (int& own : first) gpus -= own = std::min(own, gpus);
    return first;
  }

  void take_what_it_needs() {
    const Blocks blocks = own_.blocks();
    const std::optional<int> declared = declared_gpus(blocks);
    if (blocks.reliability && !job_.serving) job_.spare_nodes = blocks.reliability->spares;
    if (job_.training && job_.gpus && declared && job_.gpus != declared)
      refuse(own_.key + ".gpus",
             fmt::format("got {}, but its layout has {}; remove this", *job_.gpus, *declared));
    if (!job_.gpus && (job_.training || declared > sum_of(allowed_))) job_.gpus = declared;
    if (!job_.elastic && job_.gpus <= sum_of(allowed_) && (!job_.gpus || names_pools()))
      take_footprint(declared);
    // A job that is larger than every pool spans them, as it would alone.
    if (job_.gpus_by_pool.empty() && job_.gpus > std::ranges::max(allowed_) &&
        job_.gpus <= sum_of(allowed_) && (job_.pools.empty() || !job_.node_ids.empty()) && !job_.elastic)
      job_.gpus_by_pool = first_of_allowed(*job_.gpus);
  }

  void take_footprint(std::optional<int> declared) {
    const bool takes_first = !job_.pools.empty() && job_.node_ids.empty() && !names_pools() && !declared;
    ByPool used;
    try {
      used = footprint(takes_first ? all_in(cluster_, first_pool_, allowed_[first_pool_]) : allowed_);
    } catch (const InputError&) {
      if (!job_.gpus && mentions(block(), "pool")) throw;
      if (!job_.gpus) job_.gpus = declared;
      return;  // It may yet suit one pool, or its own size.
    }
    if (!job_.gpus) job_.gpus = sum_of(used);
    if (job_.gpus == sum_of(used) && names_pools()) job_.gpus_by_pool = used;
    if (job_.gpus == sum_of(used) || !spans_pools(used)) return;
    const auto is_named = [](const Node& role) {
      return role.find("pool") != nullptr || role.name == "stages";
    };
    if (std::ranges::count_if(block().children, is_named) > 1)
      refuse(own_.key + ".gpus",
             fmt::format("got {}, but its layout has {}; remove this, or give each role its gpus", *job_.gpus,
                         sum_of(used)));
  }

  void check_elastic() const {
    if (*job_.gpus >= job_.elastic->min_gpus && *job_.gpus <= most_in_first_pool()) return;
    refuse(own_.key + ".gpus",
           fmt::format("got {}, but an elastic job's own size must be within its min_gpus, "
                       "its max_gpus and its pool; give from {} to {}",
                       *job_.gpus, job_.elastic->min_gpus, most_in_first_pool()));
  }

  void share_nodes() {
    if (job_.spare_nodes > 0)
      refuse(own_.key + ".reliability.spares",
             "a job on given nodes has no others; remove this, or node_ids");
    if (job_.gpus_by_pool.empty()) job_.gpus_by_pool = all_in(cluster_, first_pool_, *job_.gpus);
    for (std::size_t pool = 0; pool < allowed_.size(); ++pool) {
      const int per_node = cluster_.pools[pool].gpus_per_node;
      const int nodes = allowed_[pool] / per_node;
      const int gpus = job_.gpus_by_pool[pool];
      if (nodes == 0 || (gpus > 0 && gpus % nodes == 0 && gpus <= allowed_[pool])) continue;
      refuse(own_.key + ".node_ids",
             fmt::format("{} nodes of {} GPUs cannot each hold an equal share of {}; change one of them",
                         nodes, per_node, gpus));
    }
  }

  /// Where it is first valid. Empty for a job that is too large, which is rejected later.
  std::optional<Scenario> planned() {
    if (!job_.gpus_by_pool.empty()) {
      try {
        return on(job_.gpus_by_pool);
      } catch (const InputError&) {
        if (names_pools() || !job_.node_ids.empty()) throw;
        job_.gpus_by_pool.clear();  // It cannot span the pools, and no one of them holds it.
      }
    }
    std::optional<InputError> first_error;
    for (int pool = 0; pool < std::ssize(allowed_); ++pool) {
      try {
        if (allowed_[pool] >= *job_.gpus) return on(all_in(cluster_, pool, *job_.gpus));
      } catch (const InputError& error) {
        if (!first_error || pool == first_pool_) first_error = error;
      }
    }
    if (first_error) throw InputError(*first_error);
    return std::nullopt;
  }

  void settle_steps(Notes& notes) {
    const std::string& key = own_.key;
    const std::optional<Scenario> scenario = planned();
    if (!scenario) {
      if (!job_.serving) job_.steps = job_.steps.value_or(1);
      return;
    }
    for (const auto& [moot, note] : scenario->moot_keys()) notes.push_back(fmt::format("{}.{}", key, note));
    if (const auto used = std::ssize(scenario->workload().gpus()); used < *job_.gpus)
      notes.push_back(fmt::format("{} books {} GPUs, and its layout uses {}.", key, *job_.gpus, used));
    if (job_.serving) return;
    if (job_.training && job_.steps.has_value() == has_run_length(*job_.training))
      refuse(key + ".steps",
             job_.steps ? "training.tokens or training.dataset already decides this; remove one of the two"
                        : "is missing; give this, or training.tokens");
    const std::optional<double> own = scenario->as<SteppedWorkload>().steps();
    if (job_.rl && job_.reliability && job_.steps && job_.steps != own)
      refuse(key + ".steps",
             "its own reliability is simulated over rl.steps; give the steps there, and remove this");
    if (job_.rl && job_.steps && job_.steps != own && own_.blocks().rl->reallocation != "none")
      refuse(key + ".steps",
             "its reallocation is simulated over rl.steps; give the steps there, and remove this");
    if (job_.rl && job_.elastic && only_generators_resize(*own_.blocks().rl) &&
        find_path(*job_.rl, "rollout.gpus") != nullptr)
      notes.push_back(
          key +
          ".rl.rollout.gpus has no effect, because the job is elastic: all but the trainer's GPUs generate.");
    if (!job_.steps) job_.steps = own;
  }

  ListedJob& job_;
  const JobScenario& own_;
  const Cluster& cluster_;
  ByPool allowed_;
  int first_pool_ = 0;
};

}  // namespace

void settle_size(ListedJob& job, const JobScenario& own, const Cluster& cluster, Notes& notes) {
  JobSizer(job, own, cluster).settle(notes);
}

}  // namespace rehearse
