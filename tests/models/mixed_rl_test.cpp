#include "scenarios/rl/workload.hpp"
#include "tests/support/mixed.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

Settings unlike_replicas(const Settings& more) {
  const std::string pools =
      "cluster.pools=[{name: new, nodes: 2, node: dgx-h100, usd_per_gpu_hour: 2.5}, "
      "{name: old, nodes: 1, node: dgx-a100, gpu: l40s, usd_per_gpu_hour: 0.8}]";
  return with({pools, "train.gpus=8", "rollout.tp=1", "prompts_per_step=256", "steps=2"}, more);
}

Settings apart(const Settings& more = {}) {
  return with({"cluster.pools.main.nodes=3", "train.gpus=8",
               "rollout=[{role: decode, gpus: 8, tp: 2}, {role: prefill, gpus: 4, tp: 1}]",
               "prompt_tokens=4000", "dispatch=group-affine"},
              more);
}

}  // namespace

TEST_CASE("dispatch by speed or by cost beats equal blocks on unlike replicas, and among slow GPUs") {
  const auto rollout = [](const Settings& settings, const char* dispatch) {
    return run_rl(with(settings, {fmt::format("dispatch={}", dispatch)}))["phases_s.rollout"];
  };
  for (const Settings& settings :
       {unlike_replicas({}), split({"cluster.slow=[{node: 1, index: 0, speed: 0.25}]"})}) {
    const double blocks = rollout(settings, "static");
    CHECK(rollout(settings, "by-speed") < 0.75 * blocks);
    CHECK(rollout(settings, "by-cost") < 0.75 * blocks);
  }
}

TEST_CASE("a rollout block without gpus takes all that are left, on both sides of the trainer") {
  CHECK(run_rl({"cluster.pools.main.nodes=3", "train.first_gpu=8", "train.gpus=8"})["gpus"] == 24);
}

TEST_CASE("a role that names no pool leaves alone a pool that another wants whole") {
  const RlPlan plan = small_rl({kNewAndOld, "train.pool=new", "rollout.gpus=4"}).as<RlWorkload>().plan;
  CHECK(plan.trainer().gpus.count() == 8);
  CHECK(plan.generators.front().gpus.first == 8);
}

TEST_CASE("over a slow WAN, the allocation stays in one site, and a relay without staleness hides nothing") {
  const Settings far{kNewAndOld, "cluster.pools.new.site=a", "cluster.pools.old.site=b",
                     "cluster.wan=[{from: a, to: b, rate: 1 Gb/s, latency: 20 ms}]"};
  CHECK(small_rl(with(far, {"allocation=proportional"})).as<RlWorkload>().plan.gpu_count() == 8);
  const Settings relayed =
      with(far, {"train.pool=new", "weight_sync=relay", "train_on=batch", "dispatch=least-loaded"});
  CHECK(run_rl(with(relayed, {"mode=async", "staleness=0"}))["step_s"] ==
        near(run_rl(relayed)["step_s"], 0.01));
}

TEST_CASE("a resolved scenario gets no notes about the defaults that it spells out") {
  CHECK(notes_of(Scenario(small_rl({"budget=knapsack"}).resolved()).notes()).find("no effect") ==
        std::string::npos);
}

TEST_CASE("the proportional allocation beats the even one, and its resolved scenario repeats it") {
  const Scenario scenario = example("mixed-rl");
  const double step = simulate(scenario)["step_s"];
  CHECK(step < 0.95 * step_of("mixed-rl", {"rl.allocation=even"}));
  CHECK(step < 0.95 * step_of("mixed-rl", {"rl.allocation=fastest-pool"}));
  CHECK(simulate(Scenario(scenario.resolved()))["step_s"] == near(step));
  CHECK(refusal([] { example("mixed-rl", {"rl.train.gpus=8"}); }) == Containing{"rl.allocation"});
}

TEST_CASE("with prefill apart, each prompt is read once, and its KV cache crosses the network once") {
  const Result result =
      run_rl(apart({"cluster.pools=[{name: a, nodes: 2, node: dgx-h100, site: a}, {name: b, nodes: 1, node: "
                    "dgx-h100, site: b}]",
                    "cluster.wan=[{from: a, to: b, rate: 100 Gb/s, latency: 1 ms}]"}));
  CHECK(result["prefilled_tokens"] == near(4 * 32 * 4000));
  const double kv_bytes = 2.0 * 28 * 4 * 128 * 2 * 4000;
  CHECK(cell_of(result, "sites", 1, "sent_gib") == near(32 * kv_bytes / kGiB.value()));
  CHECK(run_rl(apart({"cluster.pools.main.nic.rate=100 Mb/s"}))["phases_s.rollout"] >
        1.5 * run_rl(apart())["phases_s.rollout"]);
  CHECK(refusal([] { small_rl(split({"rollout.role=decode"})); }) == Containing{"need each other"});
}

TEST_CASE("a relay spares the trainer's uplink, and both sides work while the weights travel") {
  const Result relayed = simulate(example("remote-rollouts"));
  const Result direct = simulate(example("remote-rollouts", {"rl.relays=null"}));
  const Result blocking =
      simulate(example("remote-rollouts", {"rl.relays=null", "rl.weight_sync=broadcast"}));
  CHECK(relayed["phases_s.weight_sync"] < direct["phases_s.weight_sync"]);
  CHECK(relayed["step_s"] < 0.8 * blocking["step_s"]);
  CHECK(relayed["staleness_max"] <= 3);
  // The last step's weights are never sent.
  CHECK(relayed["egress_usd"] == near(11 * 2 * relayed["parameters"] / 1e9 * 0.05, 0.01));
  CHECK(notes_of(relayed.notes) == Containing{"convergence is not modelled"});
  CHECK(refusal([] { example("remote-rollouts", {"rl.relays=[hbu]"}); }) == Containing{"'hub'"});
}

}  // namespace rehearse::test
