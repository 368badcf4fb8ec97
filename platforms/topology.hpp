#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "platforms/cluster.hpp"
#include "sim/network.hpp"

namespace rehearse {

enum class Storage : std::uint8_t { host, nvme };

inline const auto& names_of(Storage /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"host", "nvme"});
  return kNames;
}

/// Where a GPU sits. Nodes and scale-up (NVLink or PCIe) domains are numbered across the cluster.
struct GpuSite {
  int pool = 0;
  int node = 0;
  int slot = 0;  ///< Within its node.
  int domain = 0;
};

/// A cluster's links, one for each direction of a cable, and the routes over them. Cables that cannot be a
/// bottleneck, such as the uplinks of a non-blocking fabric, have no links. Parallel uplinks are pooled.
class Topology {
 public:
  /// The cluster must outlive this.
  explicit Topology(const Cluster& cluster);
  Topology(const Topology&) = delete;
  Topology& operator=(const Topology&) = delete;
  ~Topology();

  [[nodiscard]] const Cluster& cluster() const { return cluster_; }
  [[nodiscard]] const std::vector<Bandwidth>& links() const { return links_; }
  [[nodiscard]] const GpuSite& site(int gpu) const { return sites_[gpu]; }
  [[nodiscard]] bool same_domain(int a, int b) const { return site(a).domain == site(b).domain; }

  /// Appends the links between two GPUs: scale-up links within a domain, else each GPU's NIC and the fabric.
  void route(int from, int to, int streams, std::vector<LinkUse>& into) const;

  /// Appends the links from a GPU to its node's memory or NVMe, or back.
  void route_to_storage(int gpu, Storage storage, bool outwards, std::vector<LinkUse>& into) const;

  /// The GPU of `target`'s node that is on the rail of `source`; `target` itself without rails.
  [[nodiscard]] int rail_peer(int source, int target) const;

 private:
  class Graph;

  const Cluster& cluster_;
  std::vector<GpuSite> sites_;
  std::vector<Bandwidth> links_;
  std::unique_ptr<Graph> graph_;
};

}  // namespace rehearse
