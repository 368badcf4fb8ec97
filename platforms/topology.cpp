#include "platforms/topology.hpp"

#include <boost/graph/compressed_sparse_row_graph.hpp>
#include <boost/range/iterator_range.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

namespace rehearse {
namespace {

using Vertex = std::uint32_t;

/// Each plane is a forest with the GPUs as leaves, so a route climbs from both ends until they meet.
enum class Plane : std::uint8_t { scale_up, network, host, nvme };

/// An edge towards the root. Its links are `up` and, for the way down, `up + 1`.
struct Cable {
  Plane plane = Plane::scale_up;
  std::optional<LinkId> up;
};

/// Lays the cables of a cluster. GPU n is vertex n.
class Cabling {
 public:
  Cabling(const Cluster& cluster, std::vector<GpuSite>& sites, std::vector<Bandwidth>& links)
      : fabric_(cluster.fabric),
        sites_(sites),
        links_(links),
        vertices_(cluster.gpus()),
        spine_(vertices_++) {
    for (int pool = 0; pool < std::ssize(cluster.pools); ++pool) add_pool(cluster.pools[pool], pool);
    for (const auto& [key, leaf] : leaves_) add_uplink(leaf);
  }

  [[nodiscard]] auto graph() const {
    return boost::compressed_sparse_row_graph<boost::directedS, boost::no_property, Cable, boost::no_property,
                                              Vertex, Vertex>(
        boost::edges_are_unsorted_multi_pass, ends_.begin(), ends_.end(), cables_.begin(), vertices_);
  }

 private:
  struct Leaf {
    Vertex vertex = 0;
    Bandwidth downlinks;
    int nodes = 0;
    int last_node = -1;
  };

  LinkId add_links(Bandwidth rate) {
    links_.insert(links_.end(), 2, rate);
    return static_cast<LinkId>(links_.size() - 2);
  }

  void connect(Vertex lower, Vertex upper, Plane plane, std::optional<LinkId> up) {
    ends_.emplace_back(lower, upper);
    cables_.push_back({plane, up});
  }

  void add_pool(const Pool& pool, int index) {
    Vertex domain_switch = 0;
    for (int node = 0; node < pool.nodes; ++node, ++nodes_) {
      if (node % pool.scale_up_nodes == 0) {
        domain_switch = vertices_++;
        ++domains_;
      }
      const Vertex host = add_host(pool.host);
      const std::vector<Vertex> nics =
          pool.nic ? add_nics(*pool.nic, pool.gpus_per_node) : std::vector<Vertex>();
      for (int slot = 0; slot < pool.gpus_per_node; ++slot) {
        add_gpu(pool, {index, nodes_, slot, domains_ - 1}, domain_switch, host, nics);
      }
    }
  }

  // Without NVLink, one PCIe port carries all of a GPU's traffic.
  void add_gpu(const Pool& pool, GpuSite site, Vertex domain_switch, Vertex host,
               const std::vector<Vertex>& nics) {
    const auto gpu = static_cast<Vertex>(sites_.size());
    sites_.push_back(site);
    const LinkId port = add_links(pool.scale_up_rate());
    const bool one_port = !pool.gpu.nvlink && !pool.scale_up;
    const LinkId host_link = one_port ? port : add_links(pool.gpu.host_link);
    connect(gpu, domain_switch, Plane::scale_up, port);
    connect(gpu, host, Plane::host, host_link);
    connect(gpu, host, Plane::nvme, host_link);
    if (nics.empty()) return;
    const Vertex nic = nics[site.slot * nics.size() / pool.gpus_per_node];
    connect(gpu, nic, Plane::network, one_port ? std::optional(port) : std::nullopt);
  }

  Vertex add_host(const Host& host) {
    const Vertex root_complex = vertices_++;
    connect(root_complex, vertices_++, Plane::host, add_links(host.memory_bandwidth));
    if (host.nvme_bandwidth) connect(root_complex, vertices_++, Plane::nvme, add_links(*host.nvme_bandwidth));
    return root_complex;
  }

  // NICs that serve one GPU act as one port.
  std::vector<Vertex> add_nics(const Nic& nic, int gpus) {
    std::vector<Vertex> ports(std::min(nic.count, gpus));
    const Bandwidth rate = nic.rate * nic.count / static_cast<double>(ports.size());
    const int leaf_row = nodes_ / fabric_.nodes_per_leaf.value_or(kMostGpus);
    for (int port = 0; port < std::ssize(ports); ++port) {
      Leaf& leaf = leaves_[{leaf_row, fabric_.kind == FabricKind::rail ? port : 0}];
      if (leaf.nodes == 0) leaf.vertex = vertices_++;
      if (std::exchange(leaf.last_node, nodes_) != nodes_) ++leaf.nodes;
      leaf.downlinks += rate;
      ports[port] = vertices_++;
      connect(ports[port], leaf.vertex, Plane::network, add_links(rate));
    }
    return ports;
  }

  // A leaf that is not full still has all its uplinks.
  void add_uplink(const Leaf& leaf) {
    const Bandwidth full = leaf.downlinks * fabric_.nodes_per_leaf.value_or(leaf.nodes) / leaf.nodes;
    const bool blocks = fabric_.oversubscription > 1;
    connect(leaf.vertex, spine_, Plane::network,
            blocks ? std::optional(add_links(full / fabric_.oversubscription)) : std::nullopt);
  }

  const Fabric& fabric_;
  std::vector<GpuSite>& sites_;
  std::vector<Bandwidth>& links_;
  Vertex vertices_;
  Vertex spine_;
  int nodes_ = 0;
  int domains_ = 0;
  std::map<std::pair<int, int>, Leaf> leaves_;
  std::vector<std::pair<Vertex, Vertex>> ends_;
  std::vector<Cable> cables_;
};

}  // namespace

class Topology::Graph {
 public:
  explicit Graph(const Cabling& cabling) : graph_(cabling.graph()) {}

  /// Moves `at` one cable towards the root and appends the link that traffic takes. False at a root.
  bool climb(Vertex& at, Plane plane, bool upwards, int streams, std::vector<LinkUse>& into) const {
    for (const auto edge : boost::make_iterator_range(boost::out_edges(at, graph_))) {
      const Cable& cable = graph_[edge];
      if (cable.plane != plane) continue;
      if (cable.up) into.push_back({*cable.up + (upwards ? 0 : 1), streams});
      at = boost::target(edge, graph_);
      return true;
    }
    return false;
  }

 private:
  decltype(std::declval<Cabling>().graph()) graph_;
};

Topology::Topology(const Cluster& cluster)
    : cluster_(cluster), graph_(std::make_unique<Graph>(Cabling(cluster, sites_, links_))) {}

Topology::~Topology() = default;

void Topology::route(int from, int to, int streams, std::vector<LinkUse>& into) const {
  const Plane plane = same_domain(from, to) ? Plane::scale_up : Plane::network;
  for (Vertex source = from, target = to; source != target;) {
    if (!graph_->climb(source, plane, true, streams, into) ||
        !graph_->climb(target, plane, false, streams, into)) {
      throw SimulationError("no route joins GPUs " + std::to_string(from) + " and " + std::to_string(to));
    }
  }
}

void Topology::route_to_storage(int gpu, Storage storage, bool outwards, std::vector<LinkUse>& into) const {
  Vertex at = gpu;
  while (graph_->climb(at, storage == Storage::host ? Plane::host : Plane::nvme, outwards, 1, into)) continue;
}

int Topology::rail_peer(int source, int target) const {
  if (cluster_.fabric.kind != FabricKind::rail) return target;
  const int slots = cluster_.pools[site(target).pool].gpus_per_node;
  return target - site(target).slot + site(source).slot % slots;
}

}  // namespace rehearse
