#pragma once

#include <algorithm>

#include "sim/executor.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

/// Runs a graph from time zero. Call it inside `isolated`.
inline Recording execute_alone(const TaskGraph& graph, const Network& network = {}) {
  Engine engine;
  Executor executor(engine, graph, engine.add_network(network));
  executor.start([] {});
  engine.run();
  return executor.recording();
}

inline double makespan(const TaskGraph& graph) {
  return isolated([&] { return std::ranges::max(execute_alone(graph), {}, &TaskRecord::end).end.value(); });
}

}  // namespace rehearse::test
