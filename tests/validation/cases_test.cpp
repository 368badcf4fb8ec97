// Inputs that once gave a crash, a wrong number or a false message, each with its right answer.

#include <fmt/format.h>

#include "scenarios/rl/workload.hpp"
#include "tests/support/files.hpp"
#include "tests/support/jobs.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

Scenario case_named(const std::string& name, const Settings& settings = {}) {
  return Scenario(with_settings(load_document(source_path("tests/validation/cases/" + name)), settings));
}

std::string notes_in(const Notes& notes) { return fmt::format("{}", fmt::join(notes, "\n")); }

}  // namespace

TEST_CASE_FIXTURE(Scratch, "a search under a policy that adds stages finds a layout") {
  const Outcome outcome = run("rehearse search infiniband-and-roce --free tp,pp --set model=llama-3.1-8b");
  CHECK(outcome.exit_code == 0);
  CHECK(outcome.out == Containing{"The fastest of"});
}

TEST_CASE("an elastic job does not ask for more than its quota") {
  const Result result = simulate(case_named("elastic-stuck.json"));
  CHECK(result.fits());
  CHECK(result["job_count"] == 300);
}

TEST_CASE("a pass for the weights' gradients frees no logits") {
  const Result result = simulate(case_named("negative-logits.json"));
  for (const Split& split : result.splits) {
    for (const Metric& part : split.parts) CHECK_MESSAGE(part.value >= 0, part.info.name);
  }
}

TEST_CASE("each attention group has its own host") {
  const Result wide = simulate(case_named("wide-experts.yaml"));
  CHECK(wide["generation_s.host"] / 1000 < 0.010);
  const auto per_token = [](const Result& run) {
    return (run["phases_s.rollout"] - run["generation_s.prefill"]) / 1000;
  };
  CHECK(per_token(wide) < 0.120);
  // With its makers' balancing and overlap, and their 88 sequences for a GPU.
  const Result tuned = simulate(
      case_named("wide-experts.yaml", {"rl.rollout.redundant_experts=128",
                                       "rl.rollout.two_batch_overlap=true", "rl.prompts_per_step=11264"}));
  CHECK(per_token(tuned) == near(0.050, 0.25));
}

TEST_CASE("without prefix caching, every turn prefills its whole context") {
  const Settings turns{"steps=1", "response_tokens=400", "agent={turns: 4, tool_time: 1 s}"};
  const double rollouts = 32 * 8;
  CHECK(run_rl(with(turns, {"rollout.prefix_caching=false"}))["prefilled_tokens"] ==
        rollouts * (150 + 250 + 350 + 450));
  CHECK(run_rl(turns)["reprefilled_tokens"] == 0);
}

// Under `static`, the prefill replicas also wait with full caches for one decoder after another.
TEST_CASE("prefill replicas feed all decoders at once") {
  const Scenario scenario =
      case_named("prefill-decode.yaml").with({"profiles=[{rl: {generic: {engine_kernel_time: 1}}}]"});
  const double rollout = simulate(scenario)["phases_s.rollout"];
  CHECK(rollout == near(76.7, 0.12));
  CHECK(simulate(scenario.with({"rl.dispatch=static"}))["phases_s.rollout"] / rollout > 108.7 / 76.7);
}

TEST_CASE_FIXTURE(Scratch, "a key that is freed is searched or refused") {
  const std::string search = fmt::format("rehearse search '{}' --set rl.steps=2 ",
                                         source_path("tests/validation/cases/small-agent.yaml").string());
  CHECK(
      run(search + "--free train.gpus --out r.h5 > /dev/null && rehearse export r.h5 | cut -d, -f3 | sort -u")
          .out == "16\n8\nrl.train.gpus\n");
  CHECK(run(search + "--free placement --out r.h5 > /dev/null && rehearse export r.h5").out ==
        Containing{"colocated"});
  for (const char* arguments :
       {"grpo-colocated --set rl.placement=colocated --free train.gpus", "mixed-rl --free rollout.gpus",
        "infiniband-and-roce --free gpus", "llama-3-70b --free ep"})
    CHECK_MESSAGE(
        run(fmt::format("rehearse search {}", arguments)).err == Containing{"cannot be searched, because"},
        std::string(arguments));
}

TEST_CASE_FIXTURE(Scratch, "plans that size a model name a precision that the GPU lacks") {
  for (const std::string plan : {"model-size", "pilot"})
    CHECK(run("rehearse plan " + plan +
              " --set scenario.cluster.pools.0.node=dgx-a100 --set scenario.training.precision=fp8")
              .err == Containing{"training.precision: a100-sxm-80gb has no fp8 rate"});
}

TEST_CASE("prefill replicas prefill every turn of an agent") {
  const Settings apart{"train.gpus=8", "rollout=[{role: prefill, gpus: 4}, {role: decode, gpus: 4}]"};
  const auto prefill_time = [&](const char* turns) {
    const Result result = run_rl(agent(with(apart, {"agent.tool_tokens=700", turns})));
    return pool_share(result, "rollout.0", "busy") * result["duration_s"];
  };
  CHECK(prefill_time("agent.turns=8") > 20 * prefill_time("agent.turns=1"));
}

TEST_CASE("explain judges changes to a short asynchronous run on settled steps, with their time and cost") {
  const Result result = explain(small_rl(asynchronous({"steps=3"})), std::nullopt);
  CHECK(notes_in(result.notes) == Containing{"tried on a run of 12 steps"});
  CHECK(column_of(result, "cost_usd", "changes").at(0) > 0);
  CHECK(column_of(result, "duration_s", "changes").at(0) > 10 * column_of(result, "step_s", "changes").at(0));
}

TEST_CASE("an engine's limits follow its GPU") {
  const auto limits = [](const Settings& settings) {
    const Serving serving = small_rl(settings).as<RlWorkload>().plan.generators.front().serving;
    return fmt::format("{} {}", serving.max_sequences.value(), serving.max_batched_tokens.value());
  };
  CHECK(limits({}) == "1024 8192");
  CHECK(limits({"cluster.pools.main.gpu=a100-sxm-80gb"}) == "256 2048");
  CHECK(limits({"cluster.pools.main.gpu=l40s"}) == "256 2048");
  CHECK(limits({"cluster.pools.main.gpu=l40s", "rollout.max_sequences=9"}) == "9 2048");
  CHECK(limits({"cluster.pools.main.gpu=l40s", "rollout.engine=sglang"}) == "4096 4096");
}

TEST_CASE("a note names only the reason that holds") {
  const std::string notes = notes_in(case_named("llama-405b.yaml").notes());
  CHECK(notes == Containing{"cluster.storage has no effect, because there is no whole run"});
  CHECK_FALSE(notes == Containing{"save and restart"});
}

TEST_CASE_FIXTURE(Scratch, "a plan says that A100s lack FP8, and not that they lack memory") {
  write("s.yaml",
        "{model: llama-3.1-8b, training: {seq_len: 4096, global_batch: 64, precision: fp8, tokens: 1e10}}");
  for (const char* question : {"train: {deadline: 30 days, gpus: [1, 16]}", "fewest_gpus: {}"}) {
    write("p.yaml", fmt::format("scenario: s.yaml\noffers: [{{node: dgx-h100, nodes: 2}}, {{name: old, node: "
                                "dgx-a100, nodes: 2}}]\n{}",
                                question));
    const Outcome outcome = run("rehearse plan p.yaml --json");
    CHECK(outcome.exit_code == 0);
    CHECK(outcome.out == Containing{"has no fp8"});
    CHECK_FALSE(outcome.out == Containing{"of old, no layout fits"});
    CHECK_FALSE(outcome.out == Containing{"of old are too few"});
  }
}

TEST_CASE("a rejected job is named") {
  const std::string huge = "{name: huge, gpus: 64, duration: 1 h}";
  CHECK(notes_in(replayed({"list=[" + huge + ", {name: small, gpus: 1, duration: 1 h}]"}).notes) ==
        Containing{"Rejected (larger than any pool that it may use): 'huge'."});
  CHECK(replayed({"list=[" + huge + "]"}).misfit_reason() == Containing{"'huge'"});
}

TEST_CASE("null for a key that is absent changes nothing, unless the key is misspelt") {
  CHECK(to_yaml(small({"tp=null", "offload.optimizer=null", "model.layers=null"}).document()) ==
        to_yaml(small().document()));
  CHECK(refusal([] { small({"tpp=null"}); }) == Containing{"did you mean 'tp'"});
  const Scratch scratch;
  CHECK(scratch.run("rehearse plan fewest-gpus --set start=null --set scenario.training.tp=null").exit_code ==
        0);
  CHECK(scratch.run("rehearse plan fewest-gpus --set scenario.training.tpp=null").exit_code == 2);
}

}  // namespace rehearse::test
