#include "models/scheduling/resizing.hpp"

namespace rehearse {
namespace {

/// In the first pool where that lets the waiting job start.
std::optional<Resize> shrink_to_least(const ResizingView& view) {
  const QueueView& queue = view.queue;
  const Demand demand = queue.demand_of(view.waiting.value());
  for (const int pool : demand.pools) {
    std::optional<Resize> first;
    int free = queue.capacity().free_in(pool);
    for (const auto& [job, least, time_left, sizes] : view.jobs) {
      if (queue.pool_of(job) != pool || least >= queue.gpus_of(job) ||
          std::ranges::count(sizes, least, &ElasticSize::gpus) == 0)
        continue;
      free += queue.gpus_of(job) - least;
      if (!first) first = {job, least};
    }
    if (first && free >= demand.gpus) return first;
  }
  return std::nullopt;
}

/// The job that gains most in pace for each GPU that is added.
std::optional<Resize> grow_by_gain(const ResizingView& view) {
  std::tuple best{0.0, 0, 0};
  for (const ElasticJob& each : view.jobs) {
    for (const auto [gpus, time_left] : each.sizes) {
      const int more = gpus - view.queue.gpus_of(each.job);
      if (more > 0 && time_left < each.time_left)
        best = std::max(best, {(each.time_left / time_left - 1) / more, each.job, gpus});
    }
  }
  const auto [gain, job, gpus] = best;
  return gain > 0 ? std::optional(Resize{job, gpus}) : std::nullopt;
}

}  // namespace

std::vector<ResizingPolicy> built_in_policies(std::type_identity<ResizingPolicy> /*kind*/) {
  return {
      {"by-gain", "shrinks jobs to admit another, and gives free GPUs to those that gain most (ElasticFlow)",
       [](const ResizingView& view) { return view.waiting ? shrink_to_least(view) : grow_by_gain(view); }},
      {"none", "an elastic job keeps the size at which it starts",
       [](const ResizingView&) { return std::optional<Resize>(); }},
  };
}

}  // namespace rehearse
