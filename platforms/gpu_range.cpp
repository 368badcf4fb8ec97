#include "platforms/gpu_range.hpp"

#include <fmt/format.h>

#include <numeric>

#include "sim/append.hpp"

namespace rehearse {

std::vector<GpuRange> ranges_by_node(const Cluster& cluster, const std::vector<int>& gpus) {
  std::vector<GpuRange> nodes;
  for (const int gpu : gpus) {
    if (nodes.empty() || cluster.node_of(nodes.back().first) != cluster.node_of(gpu)) nodes.push_back({gpu});
    nodes.back().count = gpu + 1 - nodes.back().first;
  }
  return nodes;
}

GpuRange range_of_pool(const Cluster& cluster, int pool) {
  return {cluster.first_gpu(pool), cluster.pools[pool].gpus()};
}

std::vector<int> GpuRange::numbers() const {
  std::vector<int> gpus(count);
  std::iota(gpus.begin(), gpus.end(), first);
  return gpus;
}

int GpuRanges::shared_with(const GpuRange& other) const {
  int shared = 0;
  for (const GpuRange& part : parts) shared += part.shared_with(other);
  return shared;
}

std::vector<int> GpuRanges::numbers() const {
  std::vector<int> gpus;
  for (const GpuRange& part : parts) append(gpus, part.numbers());
  return gpus;
}

GpuRanges ranges_of(std::vector<int> gpus) {
  std::ranges::sort(gpus);
  GpuRanges ranges;
  for (const int gpu : gpus) {
    if (ranges.parts.empty() || ranges.parts.back().end() < gpu) ranges.parts.push_back({gpu, 0});
    ++ranges.parts.back().count;
  }
  return ranges;
}

std::vector<GpuRange> split_by_pool(const Cluster& cluster, GpuRange gpus) {
  std::vector<GpuRange> parts;
  for (int first = gpus.first; first < gpus.end(); first = parts.back().end())
    parts.push_back(
        {first, std::min(gpus.end(), range_of_pool(cluster, cluster.pool_of(first)).end()) - first});
  return parts;
}

GpuRange fastest_gpus(const Cluster& cluster, GpuRange within) {
  const std::vector<GpuRange> parts = split_by_pool(cluster, within);
  const auto strength = [&cluster](GpuRange part) {
    const Gpu& gpu = cluster.pool_with(part.first).gpu;
    return std::pair(gpu.fp16, gpu.memory_bandwidth);
  };
  auto next = std::ranges::max_element(parts, {}, strength);
  GpuRange fastest = *next;
  for (++next;
       next != parts.end() && strength(*next) == strength(fastest) &&
       cluster.transport(cluster.pool_of(fastest.first), cluster.pool_of(next->first)) == Transport::native;
       ++next)
    fastest.count += next->count;
  return fastest;
}

GpuRange select_gpus(const Cluster& cluster, const GpuRequest& request, const std::string& block) {
  const GpuRange all = request.pool
                           ? range_of_pool(cluster, cluster.pool_named(*request.pool, block + ".pool"))
                           : GpuRange{0, cluster.gpus()};
  const std::string owner = request.pool ? fmt::format("pool '{}'", *request.pool) : "the cluster";
  const int skipped = request.first_gpu.value_or(0);
  if (skipped >= all.count) {
    refuse(block + ".first_gpu", fmt::format("got {}, but {} has {} GPUs, which count from 0; lower it",
                                             skipped, owner, all.count));
  }
  const int left = all.count - skipped;
  if (request.gpus.value_or(left) > left) {
    refuse(block + ".gpus", fmt::format("got {}, but {} has {}{}; use at most that, or add nodes",
                                        *request.gpus, owner, left, skipped > 0 ? " from first_gpu on" : ""));
  }
  return {all.first + skipped, request.gpus.value_or(left)};
}

}  // namespace rehearse
