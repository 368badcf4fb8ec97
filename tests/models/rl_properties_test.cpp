#include <cmath>
#include <numeric>

#include "models/rl/sample_queue.hpp"
#include "scenarios/rl/workload.hpp"
#include "tests/support/generators.hpp"
#include "tests/support/rl.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

Settings any_schedule() {
  const std::string partial = any_setting("partial_rollout", {"true", "false"});
  const std::string in_flight = any_setting("in_flight_updates", {"true", "false"});
  const std::string train_on = any_setting("train_on", {"batch", "mini-batch", "micro-batch"});
  const std::string on_stale = any_setting("on_stale", {"wait", "drop"});
  const std::string oversample = any_setting("oversample", {"1", "1.3", "2"});
  return any_of<Settings>(
      {{oversample, partial, "staleness=1", on_stale},
       split({oversample, partial, in_flight, train_on, "staleness=2"}),
       split({"mode=one_step_off", partial, in_flight, train_on}),
       split(
           {"mode=async", any_setting("staleness", {"0", "1", "3"}), partial, in_flight, train_on, on_stale}),
       split({"mode=async", "lookahead=0.5", "staleness=1", partial, train_on, on_stale}),
       {"train.gpus=8", "rollout=[{gpus: 4, tp: 4}, {gpus: 2, tp: 1}]", "reward_model={gpus: 2}",
        "mode=async", partial},
       {"train.gpus=8", "rollout=[{gpus: 4, tp: 2, role: decode}, {gpus: 2, role: prefill}, {gpus: 2}]",
        partial, "staleness=2", any_of({oversample, std::string("mode=async")})},
       split({any_setting("mode", {"async", "one_step_off"}), "weight_sync=relay", partial, in_flight,
              on_stale, any_setting("cluster.pools.main.nic.rate", {"400 Gb/s", "2 Gb/s"})})});
}

Settings any_rl_settings() {
  Settings settings{
      "prompts_per_step=12",
      "steps=5",
      "response_tokens={mean: 500, cap: 3000, sigma: 1, final_mean: 800}",
      any_setting("mini_batch", {"12", "5"}),
      any_setting("rollouts_per_prompt", {"1", "6"}),
      any_setting("algorithm", {"grpo", "ppo"}),
      any_setting("seed", {"1", "2", "3"}),
      any_setting("dispatch", {"static", "least-loaded", "group-affine", "by-speed", "by-cost"}),
      any_setting("rollout.gpu_mem_util", {"0.8", "0.116"}),
      any_setting("rollout.max_sequences", {"4", "256"}),
      any_setting("reward", {"{}", "{time: {mean: 1 s, sigma: 1}, workers: 8}", "{overlap: false}"})};
  for (const char* option :
       {"migrate_below=3", "validation={every: 2, prompts: 5, rollouts_per_prompt: 9}"}) {
    if (any_of({false, true})) settings.emplace_back(option);
  }
  const char* tools =
      "agent={turns: {mean: 3, sigma: 0.5}, tool_time: {mean: 2 s, sigma: 1}, tool_tokens: 300, timeout: 5 "
      "s}";
  return with(with(settings, any_schedule()),
              any_of<Settings>(
                  {{},
                   {},
                   {tools, "agent.timeout_ends_episode=true", "agent.sandboxes={count: 7, cold_start: 3 s}"},
                   {tools, "agent.keep_kv=false", "agent.sandboxes={count: 3, held_for: call}"}}));
}

double sum_of(const Result& result, const std::string& name) {
  const std::vector<Metric>& parts =
      std::ranges::find(result.splits, name, [](const Split& each) { return each.info.name; })->parts;
  return std::accumulate(parts.begin(), parts.end(), 0.0,
                         [](double sum, const Metric& part) { return sum + part.value; });
}

}  // namespace

TEST_CASE(
    "every rollout is trained, dropped or in flight, none beyond the bound, and all GPU time is accounted "
    "for") {
  std::map<std::string, double> met;
  CHECK(rc::check([&] {
    for (int repeat = 0; repeat < 3; ++repeat) {
      const Settings settings = any_rl_settings();
      RC_LOG() << fmt::format("{}\n", fmt::join(settings, "\n"));
      const Scenario scenario = small_rl(settings);
      const RlRecipe& recipe = scenario.as<RlWorkload>().job.recipe;
      const Result result = simulate(scenario);
      RC_ASSERT(result["rollouts_started"] ==
                result["rollouts_trained"] + result["rollouts_dropped"] + result["rollouts_in_flight"]);
      RC_ASSERT(result["rollouts_trained"] == 5.0 * 12 * recipe.rollouts_per_prompt);
      RC_ASSERT(result["rollouts_generated"] >= result["rollouts_trained"]);
      RC_ASSERT(result["staleness_max"] <= recipe.staleness_bound().value_or(0));
      RC_ASSERT(result["kv_peak_share"] <= 1.0);
      RC_ASSERT(std::abs(sum_of(result, "gpu_seconds") / (16 * result["duration_s"]) - 1) < 1e-9);
      const double trained_tokens = result["rollouts_trained"] * result["mean_response_tokens"];
      const bool all_trained = result["rollouts_started"] == result["rollouts_trained"] && !recipe.validation;
      RC_ASSERT(result["generated_tokens"] > trained_tokens - 1e-3);
      if (all_trained) RC_ASSERT(result["generated_tokens"] < trained_tokens + 1e-3);
      if (recipe.colocated()) RC_ASSERT(std::abs(sum_of(result, "phases_s") / result["step_s"] - 1) < 1e-9);
      for (const char* name :
           {"rollouts_dropped", "rollouts_in_flight", "preempted_tokens", "migrations", "staleness_max"})
        met[name] += result[name];
    }
  }));
  for (const auto& entry : met) CHECK_MESSAGE(entry.second > 0, entry.first);
}

TEST_CASE(
    "in whatever order groups end, a trainer that waits fills every step within the bound, and drops none") {
  CHECK(rc::check([] {
    const RlRecipe recipe{.steps = 12,
                          .prompts_per_step = any_of({1, 3, 8}),
                          .mode = RlMode::async,
                          .staleness = any_of({0, 1, 2, 5})};
    SampleQueue queue(recipe);
    std::vector<Stamp> running;
    for (int step = 0; step < 12; queue.set_version(++step), queue.next_step()) {
      while (!queue.step_is_full()) {
        for (long room = std::min(queue.allowance(), any_of({1L, 100L})); room > 0; --room)
          running.push_back(queue.admit());
        RC_ASSERT(!running.empty());
        const auto ended = running.end() - 1 - *rc::gen::inRange<long>(0, std::ssize(running));
        queue.add({.stamp = *ended, .rollouts = {{}}});
        running.erase(ended);
      }
      for (const ScoredGroup& group : queue.take(recipe.prompts_per_step))
        RC_ASSERT(step - group.stamp.version <= *recipe.staleness);
    }
    RC_ASSERT(queue.dropped().rollouts == 0.0);
  }));
}

TEST_CASE("the replica that sets the pace takes as long as all replicas with their own lengths") {
  for (const Settings& layout : {Settings{"mini_batch=8"},
                                 {"train.micro_batch=4"},
                                 {"train={zero: 1, tp: 2, pp: 2, micro_batch_tokens: 8400}"},
                                 {"model=qwen3-30b-a3b", "train={zero: 1, ep: 16, recompute: full}"}}) {
    const Scenario scenario = small_rl(with({"steps=2"}, layout));
    const Result folded = simulate(scenario);
    const Result whole = simulate(scenario, {.folding = Folding::off});
    CHECK_MESSAGE(folded["phases_s.update"] == near(whole["phases_s.update"], 0.02), layout.back());
    CHECK(folded["step_s"] == near(whole["step_s"], 0.005));
  }
}

}  // namespace rehearse::test
