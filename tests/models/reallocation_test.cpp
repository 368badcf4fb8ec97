#include "tests/support/jobs.hpp"
#include "tests/support/mixed.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

double growing_run(const Settings& settings) {
  return simulate(example("growing-responses", settings))["duration_s"];
}

Settings fixed_split(int generators) {
  return {"rl.reallocation=none", fmt::format("rl.rollout.gpus={}", generators),
          fmt::format("rl.train.gpus={}", 64 - generators)};
}

/// Far too few of 32 GPUs generate, so a policy moves at once.
Result lopsided(const Settings& settings) {
  return run_rl(with({"cluster.pools.main.nodes=4", "mode=async", "partial_rollout=true", "steps=24",
                      "prompts_per_step=128", "response_tokens={mean: 8000, cap: 16384}",
                      "rollout.gpu_mem_util=0.4", "train.gpus=24", "reallocation=by-estimate"},
                     settings));
}

constexpr const char* kElasticRl =
    "{name: rl, gpus: 8, steps: 40, elastic: {min_gpus: 8, max_gpus: 16}, model: qwen2.5-7b, rl: {steps: 4, "
    "mode: async, "
    "prompts_per_step: 64, rollouts_per_prompt: 8, prompt_tokens: 150, response_tokens: {mean: 8000, cap: "
    "16384}, "
    "rollout: {gpu_mem_util: 0.4}, train: {gpus: 4, zero: 3, recompute: full}}}";

}  // namespace

TEST_CASE("where responses grow fourfold, reallocation beats every fixed split, and the oracle bounds it") {
  double best_fixed = growing_run(fixed_split(16));
  for (const int generators : {24, 28, 32, 40})
    best_fixed = std::min(best_fixed, growing_run(fixed_split(generators)));
  const double oracle = growing_run({"rl.reallocation=oracle"});
  for (const char* policy : {"by-queue", "by-estimate"}) {
    const double moving = growing_run({fmt::format("rl.reallocation={}", policy)});
    CHECK(moving < 0.98 * best_fixed);
    CHECK(oracle < moving);
  }
}

TEST_CASE("where responses keep their length, the best split is left alone") {
  const Settings steady{"rl.steps=30", "rl.rollout.gpus=40", "rl.train.gpus=24"};
  const double fixed = simulate(example("async-reasoning", steady))["duration_s"];
  for (const char* policy : {"by-queue", "by-estimate"}) {
    const Result result =
        simulate(example("async-reasoning", with(steady, {fmt::format("rl.reallocation={}", policy)})));
    CHECK(result["reallocations"] == 0);
    CHECK(result["duration_s"] == fixed);
  }
}

TEST_CASE("a move pays for the trainer's restart, its state on the links, and the engines' start") {
  const Result usual = lopsided({});
  REQUIRE(usual["reallocations"] == 1);
  CHECK(usual["duration_s"] < 0.85 * lopsided({"reallocation=none"})["duration_s"]);
  const double resharding = usual["reallocation_s"] - 30;
  CHECK(resharding > 0);
  CHECK(usual["resharded_gib"] > 0.8 * 12 * usual["parameters"] / kGiB.value());
  CHECK(usual["resharded_gib"] < 16 * usual["parameters"] / kGiB.value());
  CHECK(lopsided({"moves.trainer_restart=100 s"})["reallocation_s"] == near(100 + resharding));
  CHECK(lopsided({"cluster.pools.main.nic.rate=25 Gb/s"})["reallocation_s"] - 30 > 2 * resharding);
  CHECK(lopsided({"moves.engine_start=10 min"})["duration_s"] > usual["duration_s"] + 100);
  CHECK(lopsided({"moves.trainer_restart=10 h"})["reallocations"] == 0);
  CHECK(lopsided({"reallocation.parameters.margin=0.9"})["reallocations"] == 0);
}

TEST_CASE("idle trainers generate where that pays, and not otherwise") {
  const Result lent = lopsided({"reallocation=none", "trainers_generate=true"});
  const Result plain = lopsided({"reallocation=none"});
  CHECK(lent["duration_s"] < 0.8 * plain["duration_s"]);
  CHECK(lent["trainer_loans"] > 5);
  CHECK(lent["reallocation_s"] > 0);
  CHECK(lent["utilization"] > plain["utilization"]);
  CHECK(lopsided({"reallocation=none", "trainers_generate=true", "migrate_below=64"})["trainer_loans"] > 5);
  CHECK(run_rl(asynchronous({"trainers_generate=true", "prompt_tokens=8000"}))["trainer_loans"] == 0);
}

TEST_CASE("a sync that is left out saves its time, and keeps the bound on staleness") {
  const Settings base = asynchronous({"staleness=3", "steps=12", "partial_rollout=true"});
  const Result each = run_rl(base);
  const Result third = run_rl(with(base, {"sync={name: periodic, parameters: {steps: 3}}"}));
  CHECK(third["syncs_skipped"] == 8);
  CHECK(third["staleness_max"] <= 3);
  CHECK(third["phases_s.weight_sync"] < 0.5 * each["phases_s.weight_sync"]);
  CHECK(run_rl(with(base, {"sync={name: periodic, parameters: {steps: 99}}"}))["syncs_skipped"] == 9);
}

TEST_CASE("settings under which no GPU can move are refused") {
  for (const auto& [settings, message] : std::vector<std::pair<Settings, std::string>>{
           {{"reallocation=by-queue"}, "placement: disaggregated"},
           {split({"trainers_generate=true"}), "mode: async"},
           {split({"sync=periodic"}), "a batch ahead"},
           {split({"reallocation=oracle", "pipelines=[{name: a}, {name: b}]"}), "rl.sharing decides"},
           {split({"migration=consolidate"}), "rl.migrate_below"},
           {split({"reallocation={name: none, parameters: {margin: 1}}"}), "has no parameters"},
           {split({"reallocation={name: by-queue, timeout: 1 s}"}), "is for a program"}})
    CHECK(refusal([&] { small_rl(settings); }) == Containing{message});
}

TEST_CASE("an elastic RL job gains and loses generators without a restart") {
  const auto beside = [](const std::string& others, const Settings& more = {}) {
    return replayed(with({fmt::format("list=[{}{}]", kElasticRl, others)}, more));
  };
  const double fixed = column_of(beside("", {"list.rl.elastic=null"}), "end_s").front();
  const double alone = column_of(beside(""), "end_s").front();
  CHECK(alone < 0.7 * fixed);
  CHECK(column_of(beside("", {"list.rl.gpus=null", "list.rl.rl.rollout.gpus=4"}), "end_s").front() ==
        near(alone));
  CHECK(refusal([&] { beside("", {"list.rl.rl.reallocation=by-queue"}); }) ==
        Containing{"simulated over rl.steps"});

  const Result shared = beside(", {name: other, gpus: 8, submit: 10 min, duration: 20 min}");
  CHECK(column_of(shared, "wait_s") == std::vector{0.0, 0.0});
  const double lost = column_of(shared, "end_s").front() - alone;
  CHECK(lost == near((20 * 60 + 60) * (1 - alone / fixed), 0.02));
}

}  // namespace rehearse::test
