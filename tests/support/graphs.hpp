#pragma once

#include <algorithm>

#include "platforms/cluster_state.hpp"
#include "sim/executor.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

/// Runs a graph from time zero. Call it inside `isolated`.
inline Recording execute_alone(const TaskGraph& graph, const Network& network = {}) {
  ClusterState cluster;
  std::vector<RouteId> routes;
  routes.reserve(network.routes.size());
  for (const Path& path : network.routes) routes.push_back(cluster.add_route(path, network.links));
  Executor executor(cluster.engine, graph, routes);
  executor.start([] {});
  cluster.engine.run();
  return executor.recording();
}

inline double makespan(const TaskGraph& graph) {
  return isolated([&] { return std::ranges::max(execute_alone(graph), {}, &TaskRecord::end).end.value(); });
}

}  // namespace rehearse::test
