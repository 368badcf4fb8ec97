#include "sim/executor.hpp"

#include <array>

#include "tests/support/graphs.hpp"

namespace rehearse::test {

TEST_CASE("a task waits for its stream and its dependencies, then for its slowest flow") {
  TaskGraph graph;
  const StreamId gpu = graph.add_stream("gpu");
  const StreamId nic = graph.add_stream("nic");
  const TaskId first = graph.add_task(gpu, {"first"}, Seconds(1));
  graph.add_task(gpu, {"second"}, Seconds(2));
  const std::array<FlowSpec, 2> flows{{{0, Bytes(30)}, {1, Bytes(10)}}};
  const TaskId send = graph.add_task(nic, {"send"}, Seconds(0.5), flows);
  const TaskId last = graph.add_task(gpu, {"last"}, Seconds(1));
  graph.add_dependency(first, send);
  graph.add_dependency(send, last);

  const auto [end, cause] = isolated([&] {
    const TaskRecord record = execute_alone(graph, {{Bandwidth(10), Bandwidth(10)}, {{{0}}, {{1}}}})[last];
    return std::pair(record.end.value(), record.cause);
  });
  CHECK(end == near(1 + 0.5 + 3 + 1));
  CHECK(cause == send);
}

TEST_CASE("graphs that start at different times contend on one engine") {
  TaskGraph graph;
  const std::array<FlowSpec, 1> flow{{{0, Bytes(2e9)}}};
  graph.add_task(graph.add_stream("nic"), {"send"}, Seconds(), flow);
  const std::vector<double> ends = isolated([&] {
    Engine engine;
    const std::vector<RouteId> routes{engine.add_route({{engine.add_link(kGBps)}})};
    Executor early(engine, graph, routes);
    Executor late(engine, graph, routes);
    std::vector<double> times;
    const auto note_time = [&] { times.push_back(engine.now().value()); };
    early.start(note_time);
    engine.after(Seconds(1), [&] { late.start(note_time); });
    engine.run();
    return times;
  });
  REQUIRE(ends.size() == 2);
  CHECK(ends[0] == near(3));
  CHECK(ends[1] == near(4));
}

TEST_CASE("a stall says who waits for what") {
  TaskGraph graph;
  const TaskId forward = graph.add_task(graph.add_stream("stage 0"), {"forward", 3}, Seconds(1));
  const TaskId backward = graph.add_task(graph.add_stream("stage 1"), {"backward", 2, 1}, Seconds(1));
  graph.add_dependency(forward, backward);
  graph.add_dependency(backward, forward);
  CHECK_THROWS_WITH_AS(isolated([&] { return execute_alone(graph, {}).size(); }),
                       doctest::Contains("'forward 3' on stage 0 waits for 'backward 2.1' on stage 1"),
                       SimulationError);
}

}  // namespace rehearse::test
