#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/gpu.hpp"
#include "sim/errors.hpp"

namespace rehearse {

enum class NicKind : std::uint8_t { infiniband, roce, efa, omnipath, rdma, ethernet };

inline const auto& names_of(NicKind /*unused*/) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"infiniband", "roce", "efa", "omnipath", "rdma", "ethernet"});
  return kNames;
}

enum class FabricKind : std::uint8_t { fat_tree, rail };

inline const auto& names_of(FabricKind /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"fat-tree", "rail"});
  return kNames;
}

struct Nic {
  NicKind kind = NicKind::infiniband;
  int count = 1;
  Bandwidth rate;
};

/// What a node has besides GPUs and NICs. Only offloading uses it.
struct Host {
  std::optional<Bytes> memory;
  Bandwidth memory_bandwidth = 200 * kGBps;
  std::optional<Bytes> nvme;
  std::optional<Bandwidth> nvme_bandwidth;
};

/// Identical nodes.
struct Pool {
  std::string name = "main";
  int nodes = 1;
  Gpu gpu;
  int gpus_per_node = 8;
  std::optional<Bandwidth> scale_up;
  int scale_up_nodes = 1;
  std::optional<Nic> nic;
  Host host;
  std::optional<double> usd_per_gpu_hour;

  [[nodiscard]] int gpus() const { return nodes * gpus_per_node; }
  [[nodiscard]] Bandwidth scale_up_rate() const {
    return scale_up.value_or(gpu.nvlink.value_or(gpu.host_link));
  }
};

struct Fabric {
  FabricKind kind = FabricKind::fat_tree;
  std::optional<int> nodes_per_leaf;
  double oversubscription = 1;
};

/// GPUs are numbered from 0 through the pools and their nodes, in order.
struct Cluster {
  std::vector<Pool> pools;
  Fabric fabric;

  [[nodiscard]] int gpus() const;
  [[nodiscard]] int first_gpu(int pool) const;
  [[nodiscard]] int pool_of(int gpu) const;
};

inline constexpr int kMostGpus = 1 << 20;

/// Refuses settings that contradict each other, and notes those that have no effect.
void check(const Cluster& cluster, Notes& notes);

/// Refuses a set of GPUs that cannot all reach each other.
void check_connected(const Cluster& cluster, const std::vector<int>& gpus);

/// The pools that hold some of `gpus`, in order.
std::vector<int> pools_of(const Cluster& cluster, const std::vector<int>& gpus);

}  // namespace rehearse
