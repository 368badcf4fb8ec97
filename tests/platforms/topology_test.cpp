#include "platforms/topology.hpp"

#include "scenarios/training/workload.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

Cluster cluster_of(const Settings& settings) {
  return small(with({"cluster.pools.main.nodes=4", "gpus=8"}, settings)).as<TrainingWorkload>().job.cluster;
}

/// GB/s of each of these transfers, when they run in step.
double rate_of(const Cluster& cluster, const std::vector<std::pair<int, int>>& pairs) {
  const Topology topology(cluster);
  std::vector<LinkUse> uses;
  for (const auto& [from, to] : pairs) topology.route(from, to, 1, uses);
  return rate_alone(merged(uses), topology.links()) / kGBps;
}

std::vector<std::pair<int, int>> node_to_node(int from, int to) {
  std::vector<std::pair<int, int>> pairs(8);
  for (int slot = 0; slot < 8; ++slot) pairs[slot] = {8 * from + slot, 8 * to + slot};
  return pairs;
}

}  // namespace

TEST_CASE("GPUs use NVLink within a domain and their own NIC beyond it") {
  const Cluster cluster = cluster_of({});
  CHECK(rate_of(cluster, {{0, 7}}) == 450);
  CHECK(rate_of(cluster, {{0, 8}, {8, 0}}) == 50);
  CHECK(rate_of(cluster, node_to_node(0, 1)) == 50);
  CHECK(rate_of(cluster, {{0, 8}, {16, 8}}) == 25);

  const Cluster rack = cluster_of({"cluster.pools.main.scale_up_nodes=2"});
  CHECK(rate_of(rack, {{0, 15}}) == 450);
  CHECK(rate_of(rack, {{15, 16}}) == 50);
}

TEST_CASE("neighbours share a NIC when there are few, and a GPU has several when there are many") {
  const Cluster few = cluster_of({"cluster.pools.main.nic.count=4"});
  CHECK(rate_of(few, {{0, 8}, {1, 9}}) == 25);
  CHECK(rate_of(few, {{0, 8}, {2, 10}}) == 50);
  CHECK(rate_of(cluster_of({"cluster.pools.main.node=aws-p5"}), {{0, 8}}) == 50);
}

TEST_CASE("a PCIe card has one port for its peers and for the network") {
  const Cluster cluster = cluster_of({"cluster.pools.main.gpu=l40s"});
  CHECK(rate_of(cluster, {{0, 8}}) == 31.5);
  CHECK(rate_of(cluster, {{0, 1}, {0, 8}}) == 15.75);
}

TEST_CASE("only traffic that leaves its leaf meets the oversubscription") {
  const Cluster tree = cluster_of({"cluster.fabric={nodes_per_leaf: 2, oversubscription: 4}"});
  CHECK(rate_of(tree, node_to_node(0, 1)) == 50);
  CHECK(rate_of(tree, node_to_node(0, 2)) == 25);
  CHECK(rate_of(tree, {{0, 16}}) == 50);

  const Cluster rails = cluster_of({"cluster.fabric={kind: rail, nodes_per_leaf: 2, oversubscription: 4}"});
  CHECK(rate_of(rails, {{0, 8}}) == 50);
  CHECK(rate_of(rails, {{0, 9}}) == 25);
  CHECK(rate_of(rails, {{0, 16}}) == 25);
}

TEST_CASE("nodes without NICs do not shift the leaves that a scheduler sees") {
  Cluster cluster = cluster_of({"cluster.fabric={nodes_per_leaf: 2, oversubscription: 4}"});
  cluster.pools.insert(cluster.pools.begin(), Pool{.name = "alone", .gpu = cluster.pools.front().gpu});
  const std::vector<NodeSurroundings> nodes = surroundings_of(cluster);
  CHECK(rate_of(cluster, node_to_node(1, 2)) == 50);
  CHECK(nodes[1].leaf == nodes[2].leaf);
  CHECK(rate_of(cluster, node_to_node(2, 3)) == 25);
  CHECK(nodes[2].leaf != nodes[3].leaf);
}

}  // namespace rehearse::test
