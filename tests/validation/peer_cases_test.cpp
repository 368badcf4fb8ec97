// Twelve things that users of other simulators have reported as wrong or missing.

#include "models/training/step.hpp"
#include "scenarios/training/workload.hpp"
#include "tests/support/files.hpp"
#include "tests/support/graphs.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

TEST_CASE("1: a job that starts later slows one that shares its uplink, but not one in another rack") {
  const auto end_of_first = [](const Settings& settings) {
    return column_of(simulate(Scenario(load_document("noisy-neighbours")).with(settings)), "end_s", "jobs")
        .front();
  };
  CHECK(end_of_first({"jobs.list.b.submit=30 s"}) > 1.05 * end_of_first({"jobs.list.b.submit=1 days"}));
  const Settings racks{"jobs.list.a.node_ids=[0, 1]", "jobs.list.b.node_ids=[2, 3]"};
  CHECK(end_of_first(with(racks, {"jobs.list.b.submit=30 s"})) ==
        near(end_of_first(with(racks, {"jobs.list.b.submit=1 days"}))));
}

TEST_CASE("2: four equal stages and eight micro-batches take eleven passes, and longer with a slow stage") {
  const Settings pipeline{kIdeal, "model.vocab=8", "gpus=4", "pp=4", "global_batch=8"};
  const Result result = run_small(pipeline);
  CHECK(result["step_s"] == near(11.0 / 8 * result["breakdown_s.compute"], 0.01));
  CHECK(run_small(with(pipeline, {"cluster.slow=[{node: 0, index: 2, speed: 0.5}]"}))["step_s"] >
        1.5 * result["step_s"]);
}

TEST_CASE("3: passes of seconds, messages of gigabytes and runs of months all work") {
  const Result result =
      run_long({"failures_per_1000_node_days=6.5"},
               {"training.tokens=1.2e12", "training.seq_len=131072", "training.global_batch=16"});
  CHECK(result["step_s"] > 10);
  CHECK(result["dp_sent_gib"] > 5);
  CHECK(result["duration_s"] > 90 * kDay.value());
}

TEST_CASE("4: a batch that 23 replicas do not divide is refused with the nearest that they do") {
  CHECK(refusal([] {
          small({"cluster.pools.main.nodes=184", "tp=8", "pp=8", "global_batch=32"});
        }) == Containing{"23 or 46"});
}

TEST_CASE("5: experts have traffic without tensor parallelism, and no degree of 1 has any") {
  const Result result = run_small({"model=deepseek-v3", "model.layers=5", "ep=8"});
  CHECK(result["breakdown_s.ep"] > 0);
  CHECK(result["breakdown_s.tp"] + result["breakdown_s.cp"] + result["breakdown_s.pp"] == 0);
}

TEST_CASE("6: a message a thousand times as large has no more events") {
  const auto tasks = [](const Settings& settings) {
    const Scenario scenario = small(settings);
    return TrainingStep(scenario.as<TrainingWorkload>().job, scenario.as<TrainingWorkload>().plan,
                        Folding::on)
        .graph()
        .tasks.tasks()
        .size();
  };
  CHECK(tasks({}) == tasks({"model.hidden=128", "model.ffn_hidden=256", "model.vocab=4096"}));
}

TEST_CASE("7: a node that dies in mid-step costs detection, lost work and a restart, each shown") {
  const Result result = run_long({"faults=[{at: 1001 s, node: 1}]", "detection=timeout", "restart=2 min",
                                  "checkpoint={interval: 10 min, save: 10 s}"});
  CHECK(result["run_s.lost"] == near(1001 - result["checkpoint_interval_s"] - 10));
  CHECK(result["run_s.detection"] == near(600));
  CHECK(result["run_s.restart"] == near(120));
}

TEST_CASE("8: halving the bottleneck lengthens the step, and an empty workload is an error") {
  const auto step = [](const std::string& rate) {
    return run_small({"zero=3", "cluster.pools.main.nic={count: 1, rate: " + rate + "}"})["step_s"];
  };
  CHECK(step("50 Gb/s") > 1.8 * step("100 Gb/s"));
  CHECK(refusal([] { small({"global_batch=0"}); }) == Containing{"training.global_batch"});
}

TEST_CASE("9: overlapping groups complete, and a real deadlock names who waits") {
  CHECK(run_small({"model=mixtral-8x7b", "model.layers=2", "ep=4", "tp=2", "zero=3"})["step_s"] > 0);
  TaskGraph graph;
  const TaskId reduce = graph.add_task(graph.add_stream("ranks 4-7"), {"all-reduce"}, Seconds(1));
  const TaskId gather = graph.add_task(graph.add_stream("ranks 0-7"), {"all-gather"}, Seconds(2));
  graph.add_dependency(reduce, gather);
  CHECK(makespan(graph) == near(3));
  graph.add_dependency(gather, reduce);
  CHECK_THROWS_WITH(makespan(graph), doctest::Contains("ranks 4-7"));
}

TEST_CASE("10: the KV cache is what the weights leave, and that caps the batch") {
  const Result result =
      run_rl(split({"model=llama-3-70b", "model.layers=93", "cluster.pools.main.node=dgx-b200",
                    "rollout.tp=1", "rollout.gpu_mem_util=0.92", "steps=1", "response_tokens.mean=4000"}));
  const double weights = 2 * result["parameters"] / kGiB.value();
  CHECK(weights == near(152, 0.01));
  CHECK(result["kv_capacity_tokens"] * 93 * 4096 / kGiB.value() <= 0.92 * 179 - weights);
  CHECK(result["preempted_tokens"] > 0);
}

TEST_CASE("11: a new GPU works from its datasheet, with a wider range and a note") {
  const Result known = run_small();
  const Result fresh =
      run_small({"cluster.pools.main.gpu={fp16: 989 TFLOP/s, memory: 80 GiB, memory_bandwidth: 3350 GB/s, "
                 "nvlink: 450 GB/s}"});
  CHECK(fresh["step_s"] == near(known["step_s"], 0.3));
  CHECK(fresh["step_high_s"] / fresh["step_s"] > known["step_high_s"] / known["step_s"]);
  CHECK(fresh.notes.size() > known.notes.size());
}

TEST_CASE("12: two hosts of 203 W that are killed at 3 s have used 1,218 J, and run as fast afterwards") {
  const Campaign campaign{10, Seconds(1), {2, Seconds(1)}, Watts(203)};
  const History history =
      live(campaign, {.faults = {{Seconds(3)}}, .restart = Seconds(), .checkpoint = {.interval = kNever}},
           {.milestones = true});
  CHECK(std::ranges::find(history.milestones, Seconds(3), &Milestone::time)->energy.value() == near(1218));
  CHECK(history.duration().value() == near(13));
  CHECK(replayed({"list=[{name: a, gpus: 99, duration: 1 s}]"})["rejected_count"] == 1);
}

}  // namespace rehearse::test
