#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "platforms/cluster.hpp"
#include "platforms/links.hpp"
#include "sim/network.hpp"

namespace rehearse {

using Vertex = std::uint32_t;

/// Each plane is a forest with the GPUs as leaves, so a route climbs from both ends until they meet.
enum class Plane : std::uint8_t { scale_up, network, ethernet, host, nvme };

/// An edge towards the root, of `count` parallel cables. Cable n has the link `up + 2n`, and the next one for
/// the way down. A cable that has failed has a rate of 0; one that cannot be a bottleneck is not counted.
struct Cable {
  Plane plane = Plane::scale_up;
  LinkId up = 0;
  int count = 0;
};

/// The cables within a cluster's sites. GPU n of the whole cluster is vertex n.
struct Cabling {
  std::vector<GpuSite> gpus;
  std::vector<Bandwidth> links;
  std::vector<LinkPlace> places;
  Vertex vertices = 0;
  std::vector<std::pair<Vertex, Vertex>> ends;
  std::vector<Cable> cables;
};

Cabling lay_cables(const Cluster& cluster);

/// The leaf switch, or set of rail switches, and the scale-up domain of a node. Both are numbered across the
/// cluster.
struct NodeSurroundings {
  int leaf = 0;
  int domain = 0;
};

std::vector<NodeSurroundings> surroundings_of(const Cluster& cluster);

}  // namespace rehearse
