// Sources and pipelines with tasks of their own, and the frameworks' defaults.

#include "scenarios/rl/workload.hpp"
#include "tests/support/files.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

TEST_CASE("only the source with an agent calls tools, and each has its own lengths and sandboxes") {
  const Settings mixed{
      "steps=8", "response_tokens={mean: 200, cap: 400, sigma: 0}",
      "sources=[{name: maths}, {name: code, response_tokens: {mean: 1000, cap: 9000, sigma: 0}, "
      "agent: {turns: 3, tool_time: 5 s, sandboxes: {count: 256, usd_per_hour: 1}}}]"};
  const Result result = run_rl(mixed);
  CHECK(result["mean_response_tokens"] == near(600, 0.12));
  CHECK(result["tool_s"] == near(10));
  CHECK(run_rl(with(mixed, {"sources.code.agent.sandboxes.count=16"}))["step_s"] > result["step_s"] + 60);
  CHECK(result["cost_usd"] -
            run_rl(with(mixed, {"sources.code.agent.sandboxes.usd_per_hour=0"}))["cost_usd"] ==
        near(256 * result["duration_s"] / 3600));
  CHECK(refusal([&] { small_rl(with(mixed, {"sources.code.agent.tool_time=null"})); }) ==
        Containing{"rl.sources.code.agent.tool_time"});
}

TEST_CASE_FIXTURE(Scratch, "a source draws from its own file of episodes") {
  const std::string file = write("episodes.csv", "episode,response_tokens,tool_s\n1,30,7\n1,20,0\n");
  const Result result = run_rl({fmt::format("sources=[{{name: code, agent: {{file: '{}'}}}}]", file)});
  CHECK(result["mean_response_tokens"] == near(50));
  CHECK(result["tool_s"] == near(7));
}

TEST_CASE("a fixed number of turns that is not whole is their mean") {
  CHECK(run_rl({"agent={turns: 1.25, tool_time: 4 s}"})["tool_s"] == near(1, 0.15));
}

TEST_CASE("a consumer waits for its producer, and reads its responses, however they share the GPUs") {
  const std::string both =
      "pipelines=[{name: writer, agent: {turns: 2, tool_time: 100 s}}, {name: judge, prompts_per_step: 16, "
      "response_tokens: 50}]";
  for (const Settings& sharing :
       {Settings{}, Settings{"sharing={policy: borrow, interference: 0.1}"}, split(),
        asynchronous({"sharing.policy=rebalance"}), split({"budget=dapo"})}) {
    const Result apart = run_rl(with(sharing, {both}));
    const Result chained = run_rl(with(sharing, {both, "pipelines.judge.consumes=writer"}));
    CHECK(chained["rollouts_trained"] == apart["rollouts_trained"]);
    CHECK(chained["flops.update"] > 1.2 * apart["flops.update"]);
    CHECK(column_of(chained, "duration_s", "pipelines").at(1) > 300);
  }
  CHECK(column_of(run_rl(split({both})), "duration_s", "pipelines").at(1) < 150);
  CHECK(refusal([&] {
          small_rl({both, "pipelines.writer.consumes=judge"});
        }) == Containing{"list the producer first"});
}

TEST_CASE("a framework's engine is the default of every kind of replica") {
  const auto engine_of = [](const Settings& settings) {
    return small_rl(settings).as<RlWorkload>().job.recipe.rollout.back().engine;
  };
  CHECK(engine_of({"framework=slime"}) == "sglang");
  CHECK(engine_of({"framework=areal", "train.gpus=8", "rollout=[{gpus: 4}, {gpus: 4, tp: 2}]"}) == "sglang");
  CHECK(engine_of({"framework=slime", "rollout.engine=vllm"}) == "vllm");
  CHECK(run_rl({"framework=openrlhf"})["phases_s.update"] >
        run_rl({"framework=openrlhf", "train.micro_batch_tokens=8192"})["phases_s.update"]);
  CHECK(run_rl({"framework=trl"})["flops.update"] <
        run_rl({"framework=trl", "use_reference=true"})["flops.update"]);
}

TEST_CASE("the chance in a mean step matches how seeds differ") {
  const Settings few{"prompts_per_step=4", "steps=16"};
  const double settled = run_rl(with(few, {"steps=600"}))["step_s"];
  int within = 0;
  for (int seed = 2; seed < 32; ++seed) {
    const Result result = run_rl(with(few, {fmt::format("seed={}", seed)}));
    within += std::abs(settled / result["step_s"] - 1) <= result["step_chance_share"] ? 1 : 0;
  }
  CHECK(within >= 19);
  CHECK(within <= 28);
  CHECK_FALSE(run_rl({"steps=1"}).has("step_chance_share"));
}

}  // namespace rehearse::test
