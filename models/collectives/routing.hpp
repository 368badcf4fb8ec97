#pragma once

#include <cstdint>
#include <vector>

#include "platforms/topology.hpp"
#include "sim/network.hpp"

namespace rehearse {

/// Who sends to whom within a group of GPUs.
enum class Pattern : std::uint8_t {
  rings,       ///< As NCCL: one ring for each member in a domain, each leaving through that member's NIC.
  all_to_all,  ///< One stream for each member within its domain, and one out of it.
  shift,       ///< Each member to the next, and the last to the first.
  send,        ///< The first member to the second.
};

using Group = std::vector<int>;

/// What the time of a collective depends on, of the GPUs that it spans.
struct Span {
  int ranks = 1;
  int domains = 1;
  int rings = 1;
  int pool = 0;           ///< Of the member with the slowest scale-up link.
  double mesh_share = 1;  ///< The share of its scale-up links that a member of a mesh can use in this group.
  Bandwidth scale_up_rate;  ///< Of one stream, with nothing else running; infinite if there is no such leg.
  Bandwidth network_rate;
};

/// Groups of equal size that communicate in step, as two flows: one within domains and one between them.
struct GroupRoutes {
  Span span;
  Path scale_up;
  Path network;
};

GroupRoutes route_groups(const Topology& topology, Pattern pattern, const std::vector<Group>& groups);

/// The GPUs copy to their nodes' storage, or from it, in step. The copy is the scale-up leg.
GroupRoutes route_storage(const Topology& topology, const Group& gpus, Storage storage, bool outwards);

}  // namespace rehearse
