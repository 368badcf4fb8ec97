#pragma once

#include <optional>
#include <vector>

#include "platforms/topology.hpp"
#include "sim/values/result.hpp"

// What a result says of the network. Loads are by link of the topology, and of one step.
namespace rehearse {

/// The busiest links, each kind of link in each pool, and the sites.
std::vector<Table> network_tables(const Topology& topology, const std::vector<Load>& loads, Seconds step);

/// Whether any site has an egress price.
bool charges_egress(const Cluster& cluster);
double egress_usd(const Topology& topology, const std::vector<Load>& loads);

}  // namespace rehearse
