#include "models/training/schedules/schedule.hpp"

#include <rapidcheck.h>

#include <map>
#include <utility>

#include "tests/support/graphs.hpp"

namespace rehearse::test {
namespace {

Schedule schedule_of(const std::string& name, int stages, int micro_batches, int chunks = 1) {
  return {name, {.stages = stages, .parts = stages * chunks, .micro_batches = micro_batches}, {}};
}

/// A stage's forward, input gradient and weight gradient take 1 each, and links are free.
TaskGraph graph_of(const Schedule& schedule, int chunks) {
  TaskGraph graph;
  for (std::size_t stage = 0; stage < schedule.orders().size(); ++stage) graph.add_stream("stage");
  std::map<std::pair<int, int>, TaskId> inputs;
  std::vector<Pass> together;
  for (const auto& [stage, turn] : schedule.turns()) {
    together.push_back(turn);
    if (turn.with_next) continue;
    const auto whole = std::ranges::count(together, PassKind::backward, &Pass::kind);
    const TaskId task =
        graph.add_task(stage, {}, Seconds(static_cast<double>(std::ssize(together) + whole)) / chunks);
    for (const Pass& pass : std::exchange(together, {})) {
      if (const auto input = inputs.extract({pass.part, pass.micro_batch}))
        graph.add_dependency(input.mapped(), task);
      if (schedule.receiver_of(pass))
        inputs[{pass.part + (pass.is_forward() ? 1 : -1), pass.micro_batch}] = task;
    }
  }
  return graph;
}

/// Idle time in such a step.
double bubble_of(const std::string& name, int stages, int micro_batches, int chunks = 1) {
  const Schedule schedule = schedule_of(name, stages, micro_batches, chunks);
  const TaskGraph graph = graph_of(schedule, chunks);
  return isolated([&] {
    const Recording recording = execute_alone(graph);
    Seconds step;
    for (TaskId task = 0; task < recording.size(); ++task) {
      const Seconds end = recording[graph.last_on(graph.tasks()[task].stream)].end;
      step = std::max(step, end - (schedule.synchronised() ? Seconds() : recording[task].start));
    }
    return step.value() - 3 * micro_batches;
  });
}

/// The most micro-batches, in units of a stage's layers, that a stage has begun and not finished.
double most_in_flight(const Schedule& schedule, int chunks = 1) {
  int most = 0;
  for (const StageOrder& order : schedule.orders()) {
    int held = 0;
    for (const Pass& pass : order)
      most = std::max(most, held += (pass.is_forward() ? 1 : 0) - (pass.yields_weight_gradient() ? 1 : 0));
  }
  return static_cast<double>(most) / chunks;
}

std::string refusal_of_orders(const std::vector<std::string>& orders) {
  return refusal([&] {
    Schedule("custom", {.stages = 2, .parts = 2, .micro_batches = 2, .written_orders = orders}, {});
  });
}

}  // namespace

TEST_CASE("bubbles match the published tables") {
  for (const auto& [p, m] : {std::pair(8, 24), {4, 8}, {2, 6}}) {
    CHECK(bubble_of("gpipe", p, m) == near(3 * (p - 1)));
    CHECK(bubble_of("1f1b", p, m) == near(3 * (p - 1)));
    CHECK(bubble_of("1f1b", p, m, 4) == near(3 * (p - 1) / 4.0));
    CHECK(bubble_of("zb-1p", p, m) == near(p - 1));
    CHECK(bubble_of("zb-2p", p, m) == 0);
    CHECK(bubble_of("zbv", p, m, 2) == 0);
    CHECK(bubble_of("dualpipe", p, m) == near((p / 2.0 - 1) * (3 + 2 - 3)));
  }
  CHECK(bubble_of("1f1b", 8, 20) + 3 * 20 == 81);
}

TEST_CASE("zb-2p puts off more weight gradients when they hold less memory") {
  const auto put_off = [](double memory_left) {
    const Schedule schedule(
        "zb-2p", {.stages = 4, .parts = 4, .micro_batches = 40, .memory_left_for_weights = memory_left}, {});
    return most_in_flight(schedule);
  };
  CHECK(put_off(1) == 8);
  CHECK(put_off(0.5) == 15);
}

TEST_CASE("activations in flight match the published tables") {
  CHECK(most_in_flight(schedule_of("gpipe", 8, 24)) == 24);
  CHECK(most_in_flight(schedule_of("1f1b", 8, 24)) == 8);
  CHECK(most_in_flight(schedule_of("zb-1p", 8, 24)) == 8);
  CHECK(most_in_flight(schedule_of("zb-2p", 8, 24)) >= 15);
  CHECK(most_in_flight(schedule_of("zb-2p", 8, 24)) <= 16);
  CHECK(most_in_flight(schedule_of("zbv", 8, 24, 2), 2) == 8);
  CHECK(most_in_flight(schedule_of("dualpipe", 8, 24)) == 9);
  CHECK(schedule_of("dualpipe", 8, 24).parts_of(1) == std::vector{1, 6});
}

TEST_CASE("every schedule is complete and free of deadlock at any size") {
  CHECK(rc::check([] {
    const int stages = *rc::gen::resize(100, rc::gen::inRange(1, 10));
    const int micro_batches = *rc::gen::resize(100, rc::gen::inRange(1, 30));
    const auto passes = [&](const char* name, int chunks) {
      return std::ssize(schedule_of(name, stages, micro_batches, chunks).turns());
    };
    const int chunks = *rc::gen::element(1, 2, 3, 5);
    RC_ASSERT(passes("gpipe", chunks) == 2 * stages * chunks * micro_batches);
    RC_ASSERT(passes("1f1b", chunks) == 2 * stages * chunks * micro_batches);
    RC_ASSERT(passes("zb-1p", 1) == 3 * stages * micro_batches);
    RC_ASSERT(passes("zb-2p", 1) == 3 * stages * micro_batches);
    RC_ASSERT(passes("zbv", 2) == 6 * stages * micro_batches);
    if (stages % 2 == 0 && micro_batches >= 2 * stages)
      RC_ASSERT(passes("dualpipe", 1) >= 2 * stages * micro_batches);
  }));
}

TEST_CASE("a written schedule is checked") {
  CHECK(refusal_of_orders({"F0 F1 B0 B1", "1F0, 1I0, 1F1, 1B1, 1W0"}) == "(accepted)");
  CHECK(refusal_of_orders({"F0 B0 F1 B1", "F0 F1 B0 B1"}) ==
        Containing{"deadlock: stage 0 waits at 0B0 for 1B0, stage 1 waits at 1F1 for 0F1"});
  CHECK(refusal_of_orders({"F0 F1 B0 B1", "F0 I0 F1 B1"}) ==
        Containing{"part 1 lacks a pass over micro-batch 0"});
  CHECK(refusal_of_orders({"F0 F1 B0 B1 W1", "F0 B0 F1 B1"}) == Containing{"0W1 repeats work"});
  CHECK(refusal_of_orders({"F0 F1 B0", "F0 B0 F1 B1 0B1"}) == Containing{"its activations are on stage 0"});
  CHECK(refusal_of_orders({"F0 F2", "F0"}) == Containing{"got 'F2'"});
  CHECK(refusal_of_orders({"F0"}) == Containing{"needs 2, one for each stage"});
}

}  // namespace rehearse::test
