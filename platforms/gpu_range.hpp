#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "platforms/cluster.hpp"

namespace rehearse {

/// Consecutive GPUs of a cluster.
struct GpuRange {
  int first = 0;
  int count = 0;

  [[nodiscard]] int end() const { return first + count; }
  [[nodiscard]] int shared_with(const GpuRange& other) const {
    return std::max(0, std::min(end(), other.end()) - std::max(first, other.first));
  }
  [[nodiscard]] bool overlaps(const GpuRange& other) const { return shared_with(other) > 0; }
  [[nodiscard]] std::vector<int> numbers() const;
};

/// Several such ranges, in order, as a role has whose stages lie in several pools.
struct GpuRanges {
  std::vector<GpuRange> parts;

  [[nodiscard]] int first() const { return parts.front().first; }
  [[nodiscard]] int count() const { return shared_with({0, kMostGpus}); }
  [[nodiscard]] int shared_with(const GpuRange& other) const;
  [[nodiscard]] bool overlaps(const GpuRange& other) const { return shared_with(other) > 0; }
  [[nodiscard]] bool overlaps(const GpuRanges& other) const {
    return std::ranges::any_of(other.parts, [this](GpuRange part) { return overlaps(part); });
  }
  [[nodiscard]] std::vector<int> numbers() const;
};

GpuRanges ranges_of(std::vector<int> gpus);

/// For each node that has some of these GPUs, which are in order: from the first of them to the last.
std::vector<GpuRange> ranges_by_node(const Cluster& cluster, const std::vector<int>& gpus);

GpuRange range_of_pool(const Cluster& cluster, int pool);

/// The parts of a range, each in one pool.
std::vector<GpuRange> split_by_pool(const Cluster& cluster, GpuRange gpus);

/// Those of `within` in the pool with the highest peak, and in the next pools if they are just like it.
GpuRange fastest_gpus(const Cluster& cluster, GpuRange within);

/// The keys `pool`, `gpus` and `first_gpu` of a block.
struct GpuRequest {
  std::optional<std::string> pool;
  std::optional<int> gpus;
  std::optional<int> first_gpu;
};

/// By default all GPUs of the pool, or of the cluster. Errors name keys of `block`.
GpuRange select_gpus(const Cluster& cluster, const GpuRequest& request, const std::string& block);

}  // namespace rehearse
