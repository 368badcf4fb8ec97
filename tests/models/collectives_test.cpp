#include "models/cost/collectives.hpp"

#include "scenarios/training/workload.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

constexpr LinkConstants kPerfect{1, 10, 1, 1e-3, 5, 0.5, 1, 1};

Group every(int stride, int count) {
  Group group(count);
  for (int member = 0; member < count; ++member) group[member] = member * stride;
  return group;
}

/// Microseconds on four DGX H100s whose links reach their line rates, with 10 us plus 1 us for each hop.
double time_of(Collective collective, double bytes, const Group& group, const Settings& settings = {}) {
  const Cluster cluster =
      small(with({"cluster.pools.main.nodes=4"}, settings)).as<TrainingWorkload>().job.cluster;
  const Pattern pattern = collective == Collective::all_to_all ? Pattern::all_to_all
                          : collective == Collective::send     ? Pattern::send
                                                               : Pattern::rings;
  const Span span = route_groups(Topology(cluster), pattern, {group}).span;
  return traffic_of(collective, Bytes(bytes), span, {.scale_up = {kPerfect}, .network = {kPerfect}})
             .alone(span) /
         kMicrosecond;
}

}  // namespace

TEST_CASE("ring collectives within a node") {
  const Group node = every(1, 8);
  CHECK(time_of(Collective::all_gather, 3.6e9, node) == near(7000 + 17));
  CHECK(time_of(Collective::reduce_scatter, 3.6e9, node) == near(7000 + 17));
  CHECK(time_of(Collective::all_reduce, 3.6e9, node) == near(14000 + 24));
  CHECK(time_of(Collective::broadcast, 3.6e9, node) == near(8000 + 17));
  CHECK(time_of(Collective::all_reduce, 3.6e9, {0}) == 0);
}

TEST_CASE("a group owns only its members' NICs") {
  CHECK(time_of(Collective::all_gather, 3.2e9, every(1, 32)) == near(3.1e9 / 400e3 + 41));
  CHECK(time_of(Collective::all_gather, 3.2e9, every(8, 4)) == near(2.4e9 / 50e3 + 13));
}

TEST_CASE("between two nodes a tree sends each byte once") {
  CHECK(time_of(Collective::all_reduce, 4e9, every(1, 16), {"cluster.pools.main.scale_up=9 TB/s"}) ==
        near(4e9 / 400e3 + 10 + 14 + 2));
}

TEST_CASE("all-to-all sends out of the node what belongs to other nodes") {
  CHECK(time_of(Collective::all_to_all, 1e9, every(1, 32)) == near(0.75e9 / 50e3 + 15));
  CHECK(time_of(Collective::all_to_all, 3.6e9, every(1, 8)) == near(7000 + 13));
  // Two thirds of what leaves a node also leaves its leaf: 16 GPUs make 11 streams on a 100 GB/s uplink.
  CHECK(time_of(Collective::all_to_all, 1e9, every(1, 32),
                {"cluster.fabric={nodes_per_leaf: 2, oversubscription: 8}"}) ==
        near(0.75e9 * 11 / 100e3 + 15));
}

TEST_CASE("sends, small messages and meshes") {
  CHECK(time_of(Collective::send, 1e9, {0, 8}) == near(20000 + 11));
  CHECK(time_of(Collective::send, 50, {0, 8}) == near(1 + 5.5));
  CHECK(time_of(Collective::send, 64e6, {0, 1}, {"cluster.pools.main.gpu=mi300x"}) == near(1000 + 11));
}

}  // namespace rehearse::test
