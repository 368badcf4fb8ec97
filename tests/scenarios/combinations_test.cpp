// Features that meet in one scenario.

#include "tests/support/files.hpp"
#include "tests/support/rl.hpp"
#include "tests/support/runs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

/// Two nodes of `main`, and two of `other`.
constexpr const char* kTwoPools =
    "cluster.pools=[{name: main, nodes: 2, node: dgx-h100, usd_per_gpu_hour: 3}, "
    "{name: other, nodes: 2, node: dgx-a100, usd_per_gpu_hour: 2}]";

const Settings kRolesInTwoPools{kTwoPools, "train.pool=main", "rollout.pool=other"};

Result rl_with(const Settings& settings, const std::string& reliability) {
  return simulate(small_rl(settings).with(
      {"reliability={seeds: 2, restart: 20 s, checkpoint: {interval: 1 s, save: 1 s}, " + reliability +
       "}"}));
}

}  // namespace

TEST_CASE("pipelines share the sandboxes that they pay for") {
  const Settings agents = asynchronous({"steps=2", "rollout.tp=1", "response_tokens=200",
                                        "agent={turns: 2, tool_time: 50 s, sandboxes: {count: 32}}"});
  const double one = run_rl(agents)["duration_s"];
  CHECK(run_rl(with(agents, {"pipelines=[{name: a}, {name: b}, {name: c}, {name: d}]"}))["duration_s"] ==
        near(4 * one, 0.15));
}

TEST_CASE("colocated pipelines that keep unfinished episodes do not wait for each other's sandboxes") {
  CHECK(run_rl({"pipelines=[{name: a}, {name: b}]", "oversample=1.5", "partial_rollout=true", "steps=2",
                "agent={turns: 2, tool_time: 1 s, sandboxes: {count: 16}}"})["rollouts_trained"] ==
        2 * 2 * 32 * 8);
}

TEST_CASE("pipelines whose syncs cross one uplink slow each other") {
  const auto added_seconds = [](int nodes_per_leaf) {
    const Settings relayed = asynchronous(
        {"weight_sync=relay", "response_tokens=100", "prompts_per_step=4",
         fmt::format("cluster.fabric={{nodes_per_leaf: {}, oversubscription: 400}}", nodes_per_leaf)});
    return run_rl(with(relayed, {"pipelines=[{name: a}, {name: b}]"}))["phases_s.weight_sync"] -
           run_rl(relayed)["phases_s.weight_sync"];
  };
  // The weights are 15 GB, and an uplink moves 1 GB/s. Under one leaf, only the trainer's node is shared.
  CHECK(added_seconds(1) == near(15, 0.1));
  CHECK(added_seconds(2) < 1.5);
}

TEST_CASE("pipelines go on through a generator's fault, and stop for the trainer's") {
  const Settings pipelines =
      with(kRolesInTwoPools, {"pipelines=[{name: a}, {name: b}]", "sharing.policy=rebalance"});
  const double plain = rl_with(pipelines, "")["duration_s"];
  const Result generator = rl_with(pipelines, "faults: [{at: 5 s, node: 3}]");
  CHECK(generator["generator_failures"] == 1);
  CHECK(generator["failures"] == 0);
  CHECK(generator["lost_tokens"] > 0);
  CHECK(generator["rollouts_trained"] == 2 * 4 * 32 * 8);
  CHECK(rl_with(pipelines, "faults: [{at: 5 s, node: 0}]")["duration_s"] == near(plain + 5 + 20));
}

TEST_CASE("a disaggregated pipeline borrows the replicas that another can spare") {
  const Settings unequal = split({"rollout.tp=1", "rollout.max_sequences=16",
                                  "pipelines=[{name: a}, {name: b, prompts_per_step: 2, steps: 40}]"});
  const auto first_pipeline = [&](const char* policy) {
    const Result result = run_rl(with(unequal, {fmt::format("sharing.policy={}", policy)}));
    return std::pair(table_of(result, "pipelines").rows.at(0).at(1), result["handovers"]);
  };
  const auto [borrowing, handovers] = first_pipeline("borrow");
  CHECK(handovers > 0);
  CHECK(borrowing < 0.9 * first_pipeline("turns").first);
}

TEST_CASE_FIXTURE(Scratch, "generators on spot nodes come and go beside a stable trainer") {
  const auto on_spot = [this](const std::string& trace, const std::string& more = "") {
    return rl_with(kRolesInTwoPools,
                   fmt::format("{}spot: {{file: {}, pool: other, usd_per_gpu_hour: 1, repeat: false}}", more,
                               write("spot.csv", "time_s,nodes\n" + trace)));
  };
  const Result stable = rl_with(kRolesInTwoPools, "");
  const Result always = on_spot("0,2\n1000,2\n");
  CHECK(always["duration_s"] == near(stable["duration_s"]));
  CHECK(always["costs_usd.spot"] == near(16 * stable["duration_s"] / 3600));
  CHECK(always["costs_usd.rental"] == near(3 * 16 * stable["duration_s"] / 3600));

  const Result halved = on_spot("0,2\n5,1\n");
  CHECK(halved["preemptions"] == 1);
  CHECK(halved["run_s.restart"] == 0);
  CHECK(halved["lost_tokens"] > 0);
  CHECK(halved["costs_usd.spot"] == near(8 * (halved["duration_s"] + 5) / 3600, 0.01));

  CHECK(on_spot("0,2\n5,0\n505,2\n")["duration_s"] == near(stable["duration_s"] + 500 + 20, 0.02));
  CHECK(on_spot("0,2\n5,0\n505,2\n", "spares: 2, ")["duration_s"] < stable["duration_s"] + 30);
  CHECK(refusal([&] { on_spot("0,2\n5,0\n"); }) == Containing{"never gives them back"});
  CHECK(refusal([&] { rl_with(kRolesInTwoPools, "spot: " + path("spot.csv").string()); }) ==
        Containing{"reliability.spot.pool"});
}

TEST_CASE_FIXTURE(Scratch,
                  "a spare stands in for a spot node, and a stable pool is paid for while the job waits") {
  const std::string spot = fmt::format("spot={{file: {}, repeat: false, usd_per_gpu_hour: 1}}",
                                       write("spot.csv", "time_s,nodes\n0,2\n100,1\n1100,2\n"));
  const Settings settings{spot, "restart=20 s", "checkpoint={interval: never, save: 1 s}"};
  CHECK(run_long(settings)["run_s.waiting"] == near(1000));
  const Result spared = run_long(with(settings, {"spares=1"}));
  CHECK(spared["run_s.waiting"] == 0);
  CHECK(spared["preemptions"] == 1);
  CHECK(spared["costs_usd.spot"] == near(8 * (spared["duration_s"] + 100) / 3600));

  const Result mixed = run_long(with(settings, {"spot.pool=other"}), {kTwoPools});
  CHECK(mixed["run_s.waiting"] == near(1000));
  CHECK(mixed["costs_usd.rental"] == near(3 * 16 * mixed["duration_s"] / 3600));
  CHECK(mixed["costs_usd.spot"] == near(16 * (mixed["duration_s"] - 1000) / 3600));
}

TEST_CASE("jobs on mixed pools, with stages or with local steps shrink") {
  const Settings fault{"faults=[{at: 1 s, node: 3, repair: 1000 days}]", "recovery=shrink", "restart=0 s",
                       "checkpoint={interval: never, save: 1 ms}"};
  const auto stage = [](const char* pool, int count) {
    return fmt::format("{{replicas: [{{pool: {}, tp: 2, count: {}}}]}}", pool, count);
  };
  const std::string fewer_nodes = "cluster.pools.other.nodes=1";
  for (const auto& [whole, smaller] : std::vector<std::pair<Settings, Settings>>{
           {{}, {fewer_nodes}},
           {{"training.local_steps={steps: 10}"}, {fewer_nodes}},
           {{fmt::format("training.stages=[{}, {}]", stage("main", 8), stage("other", 8))},
            {fmt::format("training.stages=[{}, {}]", stage("main", 8), stage("other", 4))}}}) {
    const Settings base = with({kTwoPools, "training.global_batch=96"}, whole);
    const Result result = run_long(fault, base);
    const Result reference = run_long({}, with(base, smaller));
    CHECK(result["run_s.waiting"] == 0);
    CHECK(result["duration_s"] == near(reference["duration_s"], 0.001));
  }
}

TEST_CASE("an RL trainer shrinks") {
  const std::string fault = "recovery: shrink, faults: [{at: 1 s, node: 1, repair: 1000 days}]";
  CHECK(rl_with({}, fault)["duration_s"] == near(rl_with({"gpus=8"}, "")["duration_s"] + 1 + 20, 0.001));
  CHECK(rl_with(kRolesInTwoPools, fault)["duration_s"] ==
        near(rl_with(with(kRolesInTwoPools, {"train.gpus=8"}), "")["duration_s"] + 1 + 20, 0.001));
}

TEST_CASE("an RL trainer's stages may lie in several pools") {
  const auto staged = [](const std::string& second_pool) {
    return small_rl({kTwoPools, "train.zero=1", "rollout.gpus=8",
                     "train.stages=[{replicas: [{pool: main, count: 4}]}, {replicas: [{pool: " + second_pool +
                         ", count: 4}]}]"});
  };
  const Result even = run_rl({kTwoPools, "train.zero=1", "rollout.gpus=8", "train.gpus=8", "train.pp=2"});
  CHECK(simulate(staged("main"))["step_s"] == near(even["step_s"]));
  const Result mixed = simulate(staged("other"));
  CHECK(mixed["phases_s.update"] > 1.5 * even["phases_s.update"]);
  CHECK(mixed["gpus"] == 16);
  CHECK(simulate(Scenario(staged("other").resolved()))["step_s"] == near(mixed["step_s"]));
  CHECK(refusal([&] { staged("nowhere"); }) == Containing{"rl.train.stages.1.replicas.0.pool"});
}

TEST_CASE_FIXTURE(Scratch, "a search keeps an RL trainer's stages") {
  write("s.yaml", kSmallRl);
  const std::string search =
      "rehearse search s.yaml --set rl.placement=disaggregated --set 'rl.train.stages=[{replicas: [{count: "
      "4}]}, {replicas: [{count: 4}]}]' ";
  const Outcome found = run(search + "--free train.zero,train.recompute");
  CHECK(found.exit_code == 0);
  CHECK(found.out == Containing{"The fastest of 4 layouts"});
  CHECK(found.out == Containing{"tp 1, pp 2, dp 4"});
  CHECK(run(search + "--free train.tp").err == Containing{"rl.train.stages lays the trainer out"});
}

TEST_CASE("rollouts return over the WAN") {
  const auto egress = [](const char* site) {
    return run_rl(with(kRolesInTwoPools,
                       {"response_tokens=850", "cluster.pools.main.site=x", "cluster.pools.other.site=y",
                        "cluster.sites=[{name: x, uplink: 10 Gb/s}, {name: y, uplink: 10 Gb/s}]",
                        fmt::format("cluster.sites.{}.egress_usd_per_gb=1", site)}))["egress_usd"];
  };
  CHECK(egress("y") == near(4 * 32 * 8 * 1000 * 8 / 1e9));
  CHECK(egress("x") > 4 * 15);
}

}  // namespace rehearse::test
