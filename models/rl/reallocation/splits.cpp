#include "models/rl/reallocation/splits.hpp"

#include <fmt/format.h>

#include <numeric>

#include "models/rl/memory.hpp"

namespace rehearse {

Splits::Splits(RlJob job, const RlPlan& first)
    : job_(std::move(job)),
      first_(first),
      first_trainer_(first.trainer().gpus.parts.front()),
      replicas_(first.generators) {
  job_.recipe.train.dp.reset();
  for (std::optional<RoleRecipe>* role :
       {&job_.recipe.reference, &job_.recipe.critic, &job_.recipe.reward_model}) {
    if (*role && !(*role)->gpus) (*role)->dp.reset();
  }
  if (first.takes_turns())
    refuse("rl.reallocation", "needs generators with GPUs of their own; remove first_gpu, or this");
  int decoding = 0;
  for (const ReplicaPlan& each : first.generators) {
    first_generators_ += each.gpus.count;
    decoding += each.serving.role == ServingRole::prefill ? 0 : each.replicas();
  }
  grows_at_end_ =
      neighbour_of(first_trainer_, true) != nullptr || neighbour_of(first_trainer_, false) == nullptr;
  const ReplicaPlan* neighbour = neighbour_of(first_trainer_, grows_at_end_);
  const auto decodes = [](const ReplicaPlan& each) { return each.serving.role != ServingRole::prefill; };
  tile_trainer(neighbour != nullptr ? *neighbour : *std::ranges::find_if(first.generators, decodes));
  for (; --decoding > 0 && (neighbour = neighbour_of(trainer_of(sizes_.back()), grows_at_end_)) != nullptr;)
    sizes_.push_back(sizes_.back() + neighbour->serving.replica_gpus());
}

GpuRange Splits::trainer_of(int size) const {
  return {grows_at_end_ ? first_trainer_.first : first_trainer_.end() - size, size};
}

const ReplicaPlan* Splits::neighbour_of(GpuRange trainer, bool at_end) const {
  const Cluster& cluster = job_.cluster;
  const int gpu = at_end ? trainer.end() : trainer.first - 1;
  const auto found = std::ranges::find_if(first_.generators, [&](const ReplicaPlan& each) {
    return each.gpus.overlaps({gpu, 1}) && each.serving.role != ServingRole::prefill &&
           (cluster.pool_of(gpu) != job_.recipe.moves.spot_pool ||
            cluster.pool_of(gpu) == cluster.pool_of(trainer.first)) &&
           cluster.site_of_gpu(gpu) == cluster.site_of_gpu(trainer.first);
  });
  return found != first_.generators.end() ? &*found : nullptr;
}

// From the end that moves, and as far as whole replicas reach.
void Splits::tile_trainer(const ReplicaPlan& like) {
  const int each = like.serving.replica_gpus();
  std::vector<GpuRange> parts = split_by_pool(job_.cluster, first_trainer_);
  if (grows_at_end_) std::ranges::reverse(parts);
  sizes_ = {first_trainer_.count};
  for (const GpuRange part : parts) {
    const int count = part.count / each * each;
    if (count == 0) break;
    replicas_.push_back(
        first_.replicas_on(job_, like, {grows_at_end_ ? part.end() - count : part.first, count}));
    for (int replica = 0; replica < count / each; ++replica) sizes_.push_back(sizes_.back() - each);
    if (count < part.count) break;
  }
  std::ranges::reverse(sizes_);
}

RlPlan Splits::plan_for(int generators) const {
  const int all = first_generators_ + first_trainer_.count;
  const int size = all - generators;
  const int least = *std::ranges::upper_bound(sizes_, 0);
  if (size < least || size > sizes_.back())
    refuse("", fmt::format("from {} to {} GPUs can generate, since the trainer takes only replicas that lie "
                           "next to it, and leaves one",
                           all - sizes_.back(), all - least));
  if (!std::ranges::binary_search(sizes_, size)) refuse("", "that would cut a replica in two");
  const GpuRange trainer = trainer_of(size);
  std::vector<ReplicaPlan> replicas;
  for (ReplicaPlan each : replicas_) {
    const int taken = each.gpus.shared_with(trainer);
    each.gpus = {each.gpus.first + (grows_at_end_ ? taken : 0), each.gpus.count - taken};
    if (each.gpus.count > 0) replicas.push_back(std::move(each));
  }
  RlPlan plan(job_, first_, trainer, std::move(replicas));
  if (plan.trainer().plan.layout.gpus.size() < static_cast<std::size_t>(size))
    refuse("", fmt::format("the trainer's degrees do not fill {} GPUs", size));
  // The check is for the longest sequence, which a run may never draw. It bars no growth from a worse split.
  if (!updates_fit(job_, plan) && (size < first_trainer_.count || updates_fit(job_, first_)))
    refuse("", fmt::format("the trainer does not fit in the memory of {} GPUs", size));
  return plan;
}

const RlPlan& Splits::with(int generators) {
  if (generators == first_generators_) return first_;
  const auto known = plans_.find(generators);
  return known != plans_.end() ? known->second
                               : plans_.emplace(generators, plan_for(generators)).first->second;
}

const RlPlan* Splits::find(int generators) try { return &with(generators); } catch (const InputError&) {
  return nullptr;
}

const std::vector<int>& Splits::options() {
  if (!options_.empty()) return options_;
  constexpr int kMostOptions = 16;
  const int per_node = job_.cluster.pool_with(first_trainer_.first).gpus_per_node;
  const Recipe& layout = first_.trainer().job.recipe;
  int unit = std::lcm(layout.tp * layout.pp * layout.cp, replicas_.back().serving.replica_gpus());
  if (sizes_.back() >= 3 * per_node) unit = std::lcm(unit, per_node);
  while (sizes_.back() / unit > kMostOptions) unit *= 2;
  for (const int size : sizes_) {
    const int generators = first_generators_ + first_trainer_.count - size;
    if (size == first_trainer_.count || (size % unit == 0 && find(generators) != nullptr))
      options_.push_back(generators);
  }
  std::ranges::reverse(options_);
  return options_;
}

}  // namespace rehearse
