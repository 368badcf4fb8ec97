#include "platforms/cluster_state.hpp"

#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// A folded route over links 0 to 3 and another route each move 1 GB at 1 GB/s. The other is added and
/// started after `delay`.
std::vector<double> ends_beside(const Path& other, double delay) {
  return isolated([&] {
    ClusterState cluster;
    Engine& engine = cluster.engine;
    std::vector<double> ends(2);
    const auto send = [&](RouteId route, int index) {
      engine.start_flow(route, Bytes(1e9), [&, index] { ends[index] = engine.now().value(); });
    };
    send(cluster.add_routes({{kGBps, kGBps}, {{{0}}}}, {0, 0, 0, 0, 1}).front(), 0);
    engine.after(Seconds(delay), [&] { send(cluster.add_route(other, std::vector(5, kGBps)), 1); });
    engine.run();
    return ends;
  });
}

}  // namespace

TEST_CASE("folded traffic meets other traffic on each link that it stands for, and on no other") {
  for (LinkId link = 0; link < 4; ++link) CHECK(ends_beside({{link}}, 0) == std::vector{2.0, 2.0});
  CHECK(ends_beside({{4}}, 0) == std::vector{1.0, 1.0});
  CHECK(ends_beside({{0}, {1}, {2}, {3}}, 0) == std::vector{2.0, 2.0});
  CHECK(ends_beside({{1}, {2, 3}}, 0) == std::vector{4.0, 4.0});
  CHECK(ends_beside({{3}}, 0.5) == std::vector{1.5, 2.0});
}

}  // namespace rehearse::test
