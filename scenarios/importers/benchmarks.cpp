#include "scenarios/importers/benchmarks.hpp"

#include <numeric>

namespace rehearse {

Span span_of(const BenchmarkSeries& series) {
  const Cluster cluster{.pools = {series.pool}};
  std::vector<Group> groups = series.groups;
  if (groups.empty()) {
    Group& all = groups.emplace_back(cluster.gpus());
    std::iota(all.begin(), all.end(), 0);
  }
  const Collective collective = std::get<CollectiveCall>(series.points.front().call).collective;
  Pattern pattern = collective == Collective::all_to_all ? Pattern::all_to_all : Pattern::rings;
  if (collective == Collective::send) {
    pattern = Pattern::send;
    for (Group& group : groups) group = {group.front(), group.back()};
  }
  return route_groups(Topology(cluster), pattern, groups).span;
}

}  // namespace rehearse
