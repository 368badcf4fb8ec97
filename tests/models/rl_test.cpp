#include "tests/support/rl.hpp"

#include <cmath>
#include <set>

#include "models/rl/prompts.hpp"
#include "models/rl/weight_sync.hpp"
#include "scenarios/rl/workload.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

double rl_ratio(const Settings& base, const Settings& change, const char* metric) {
  return run_rl(with(base, change))[metric] / run_rl(base)[metric];
}

constexpr const char* kLongTail = "response_tokens={mean: 2000, cap: 28000, sigma: 0.9}";

}  // namespace

TEST_CASE("lengths have their mean, their share at the cap, and their correlation within a group") {
  const Scenario scenario =
      small_rl({"response_tokens={mean: 3000, cap: 8192, capped_share: 0.05, correlation: 0.7}"});
  const Prompts prompts(scenario.as<RlWorkload>().job.recipe, 1);
  constexpr int kPrompts = 20000;
  double tokens = 0;
  double capped = 0;
  std::array<double, 3> moments{};
  for (int serial = 0; serial < kPrompts; ++serial) {
    const Prompt prompt = prompts.prompt(serial, 0, false);
    const double first = prompts.respond(prompt, 0).generated;
    const double second = prompts.respond(prompt, 1).generated;
    REQUIRE(first <= 8192);
    tokens += first;
    capped += first == 8192 ? 1 : 0;
    moments = {moments[0] + std::log(first) / kPrompts, moments[1] + std::pow(std::log(first), 2) / kPrompts,
               moments[2] + std::log(first) * std::log(second) / kPrompts};
  }
  CHECK(tokens / kPrompts == near(3000, 0.015));
  CHECK(capped / kPrompts == near(0.05, 0.1));
  CHECK((moments[2] - moments[0] * moments[0]) / (moments[1] - moments[0] * moments[0]) == near(0.7, 0.08));
}

TEST_CASE("an update is the training step on the same sequences") {
  const std::string bare =
      "profiles=[{rl: {generic: {call_ms: 1e-6, role_kernel_time: 1, logit_traffic: 1e-6, pass_ms: 1e-6}}}]";
  const Result rl =
      run_rl({"response_tokens=3946", "train.micro_batch=1", "rollouts_per_prompt=2", "model=llama-3.1-8b",
              "idle_offload={parameters: false, optimizer: false}", bare});
  CHECK(rl["phases_s.update"] == near(run_small({"zero=3", "recompute=full"})["step_s"], 1e-6));
  CHECK(rl["phases_s.old_log_probs"] / rl["phases_s.update"] == near(0.26, 0.15));
}

TEST_CASE("FLOPs are those of the tokens, by role") {
  const Result result = run_rl({"response_tokens=350", "reward_model={model: qwen2.5-1.5b}"});
  const double rollouts = result["rollouts_trained"];
  CHECK(result["prefilled_tokens"] == rollouts / 8 * 150);
  CHECK(result["flops.rollout"] == near(2 * 7.07e9 * rollouts * (350 + 150.0 / 8), 0.02));
  CHECK(result["flops.update"] == near((2 + 2 + 8) * 7.07e9 * rollouts * 500, 0.02));
  CHECK(result["flops.reward"] == near(2 * 1.31e9 * rollouts * 500, 0.03));
  CHECK(rl_ratio({"response_tokens=350", "reward_model={kind: outcome}"},
                 {"reward_model={kind: process, scored_steps: 2}"},
                 "flops.reward") == near(825.0 / 500, 0.01));
}

TEST_CASE("a reference with a model of its own is a teacher") {
  const Result result = run_rl({"response_tokens=350", "reference={model: qwen2.5-1.5b}"});
  CHECK(result["flops.update"] ==
        near(((2 + 8) * 7.07e9 + 2 * 1.54e9) * result["rollouts_trained"] * 500, 0.02));
}

TEST_CASE("mixed groups follow from the pass rate") {
  CHECK(run_rl({"pass_rate=0.1", "prompts_per_step=1024", "response_tokens=10"})["mixed_group_share"] ==
        near(1 - std::pow(0.9, 8), 0.04));
  CHECK(run_rl({"pass_rate=1"})["mixed_group_share"] == 0);
}

TEST_CASE("the long tail makes colocated generation level off as GPUs are added") {
  const auto on = [](int nodes, const char* lengths) {
    return run_rl(
        {lengths, "prompts_per_step=256", "steps=2", fmt::format("cluster.pools.0.nodes={}", nodes)});
  };
  CHECK(on(2, kLongTail)["step_s"] < 0.75 * on(1, kLongTail)["step_s"]);
  const Result many = on(16, kLongTail);
  CHECK(many["phases_s.rollout"] > 0.9 * on(8, kLongTail)["phases_s.rollout"]);
  CHECK(pool_share(many, "rollout", "tail") > 0.3);
  CHECK(on(16, "response_tokens=2000")["phases_s.rollout"] < 0.15 * many["phases_s.rollout"]);
}

TEST_CASE("one step off takes the longer of generation and training, and then the sync") {
  const Settings even{"response_tokens=1000", "steps=6", "dispatch=static"};
  const Result in_turn = run_rl(split(even));
  const double generation = in_turn["phases_s.rollout"];
  const double training = in_turn["step_s"] - in_turn["trainer_wait_s"] - in_turn["phases_s.weight_sync"];
  const Result overlapped = run_rl(split(with(even, {"mode=one_step_off"})));
  CHECK(overlapped["step_s"] ==
        near(std::max(generation, training) + in_turn["phases_s.weight_sync"], 0.005));
  CHECK(overlapped["staleness_max"] == 1);
}

TEST_CASE("staleness hides the tail") {
  const auto step = [](int staleness) {
    return run_rl(asynchronous(
        {kLongTail, "partial_rollout=true", "steps=27", fmt::format("staleness={}", staleness)}));
  };
  CHECK(step(1)["step_s"] < 0.65 * step(0)["step_s"]);
  CHECK(step(2)["step_s"] < 0.9 * step(1)["step_s"]);
  CHECK(step(0).findings.front() == Containing{"Generation bounds"});
  // With staleness a replica still waits for syncs and for the trainer.
  CHECK(pool_share(step(0), "rollout", "busy") < 0.7);
  CHECK(pool_share(step(8), "rollout", "busy") > 0.8);
  CHECK(pool_share(step(8), "rollout", "tail") < 0.5 * pool_share(step(0), "rollout", "tail"));
}

TEST_CASE("asynchrony loses where there is no tail to hide, and the split is wrong") {
  const Settings short_responses{"response_tokens={mean: 200, cap: 300}", "prompt_tokens=2000",
                                 "prompts_per_step=128"};
  const Result apart = run_rl(asynchronous(short_responses));
  CHECK(apart["step_s"] > 1.3 * run_rl(short_responses)["step_s"]);
  CHECK(pool_share(apart, "rollout", "training") > 0.5);
  CHECK(apart.findings.front() == Containing{"Training bounds"});
}

TEST_CASE("a sync drains running rollouts, interrupts them, or updates them in flight") {
  const Settings base = asynchronous({kLongTail, "staleness=3", "steps=16"});
  const Result drained = run_rl(base);
  const Result interrupted = run_rl(with(base, {"partial_rollout=true"}));
  const Result in_flight = run_rl(with(base, {"partial_rollout=true", "in_flight_updates=true"}));
  CHECK(drained["reprefilled_tokens"] == 0);
  CHECK(interrupted["reprefilled_tokens"] > 1e5);
  CHECK(in_flight["reprefilled_tokens"] == 0);
  CHECK(interrupted["step_s"] < 0.7 * drained["step_s"]);
  CHECK(in_flight["step_s"] < interrupted["step_s"]);
}

TEST_CASE("training on samples as they arrive hides it behind generation, without staleness") {
  const Settings base = split({kLongTail, "prompts_per_step=64"});
  const Result whole = run_rl(base);
  const Result streamed = run_rl(with(base, {"train_on=micro-batch"}));
  CHECK(streamed["step_s"] < whole["step_s"] - 0.6 * whole["phases_s.update"]);
  CHECK(streamed["staleness_max"] == 0);
  CHECK(streamed["flops.update"] == near(whole["flops.update"]));
}

TEST_CASE("each remedy for the tail reports its bias") {
  const Settings base{kLongTail, "steps=20"};
  const Result plain = run_rl(base);
  const Result aborted = run_rl(with(base, {"oversample=1.5"}));
  const Result partial = run_rl(with(base, {"oversample=1.5", "partial_rollout=true"}));
  // Migrating below 8 sequences saves only 23% of the GPU time.
  const Result moved = run_rl(with(base, {"migrate_below=16"}));
  CHECK(plain["length_bias"] == 0);
  CHECK(aborted["phases_s.rollout"] < 0.5 * plain["phases_s.rollout"]);
  CHECK(aborted["length_bias"] < -0.25);
  CHECK(aborted["pass_rate_bias"] > 0.05);
  CHECK(aborted["rollouts_dropped"] == 20 * 16 * 8);
  CHECK(partial["phases_s.rollout"] < 0.6 * plain["phases_s.rollout"]);
  CHECK(std::abs(partial["length_bias"]) < 0.05);
  CHECK(partial["staleness_max"] > 1);
  CHECK(moved["length_bias"] == 0);
  CHECK(moved["gpu_seconds.rollout"] < 0.7 * plain["gpu_seconds.rollout"]);
  CHECK(moved["reprefilled_tokens"] > 0);
  CHECK(pool_share(moved, "rollout", "freed") > 0.3);
}

TEST_CASE("as responses grow, the KV cache starts to preempt") {
  // A cache of 18% of the memory still holds the last step.
  const Result result = run_rl(
      {"response_tokens={mean: 1000, cap: 16384, final_mean: 8000}", "rollout.gpu_mem_util=0.15", "steps=8"});
  const auto& steps = table_of(result, "steps").rows;
  CHECK(steps.front().back() == 0);
  CHECK(steps.back().back() > 1e4);
  // What a preempted sequence had computed stays cached until its room is needed.
  CHECK(result["reprefilled_tokens"] > 0.5 * result["preempted_tokens"]);
  CHECK(result["reprefilled_tokens"] < result["preempted_tokens"]);
  CHECK(result["kv_peak_share"] == near(1, 1e-3));
}

TEST_CASE("weights cross the fabric at the rate of their path") {
  const Settings base = split(
      {"profiles=[{rl: {generic: {sync_s: 1e-6, tensor_us: 1e-6, load_ms_per_gb: 1e-6}}}]", "train.zero=1"});
  const Scenario scenario = small_rl(base);
  CHECK(synced_weights(scenario.as<RlWorkload>().plan).value() == near(2 * 7.6156e9, 1e-3));
  const double one_nic =
      2 * 7.6156e9 / 50e9 / scenario.workload().constants()->pools.front().network.efficiency;
  CHECK(run_rl(base)["phases_s.weight_sync"] == near(one_nic, 0.01));
  CHECK(rl_ratio(base, {"cluster.pools.0.nic.rate=40 Gb/s"}, "phases_s.weight_sync") == near(10, 0.01));
  CHECK(rl_ratio(with(base, {"cluster.pools.0.nic.rate=40 Gb/s"}), {"weight_sync=multi-rail"},
                 "phases_s.weight_sync") == near(1.0 / 8, 0.01));
  CHECK(rl_ratio(base, {"cluster.fabric={nodes_per_leaf: 1, oversubscription: 16}"},
                 "phases_s.weight_sync") == near(2, 0.01));
  CHECK(rl_ratio(base, {"train.lora_rank=16"}, "phases_s.weight_sync") < 0.01);
}

TEST_CASE("roles with GPUs of their own run side by side") {
  const Settings base = split({"cluster.pools.0.nodes=3", "algorithm=ppo"});
  const Result shared = run_rl(base);
  const Result apart = run_rl(with(base, {"critic.gpus=8"}));
  CHECK(shared["step_s"] - apart["step_s"] > 0.8 * shared["phases_s.critic"]);
  CHECK(run_rl(with(base, {"train.first_gpu=0", "critic={first_gpu: 4, gpus: 4}"}))["step_s"] >
        shared["step_s"]);
}

TEST_CASE("an overflow names its phase and its pool") {
  const Result waking =
      run_rl({"rollout.gpu_mem_util=0.9", "idle_offload={parameters: false, optimizer: false}"});
  CHECK(waking.misfit_reason() == Containing{"In the rollout phase, a GPU of pool 'main'"});
  CHECK(waking.misfit_reason() == Containing{"Lower rl.rollout.gpu_mem_util to 0.8"});
  CHECK(run_rl({"rollout.gpu_mem_util=0.8", "idle_offload={parameters: false, optimizer: false}"}).fits());
  const Result updating = run_rl(
      {"cluster.pools=[{name: new, nodes: 1, node: dgx-h100}, {name: old, nodes: 1, node: dgx-a100-40gb}]",
       "rollout.pool=new", "train.pool=old", "train.recompute=none"});
  CHECK(updating.misfit_reason() == Containing{"In the update phase, a GPU of pool 'old'"});
  CHECK(run_rl({"model=llama-3-70b", "rollout.tp=1"}).misfit_reason() == Containing{"Raise rl.rollout.tp"});
  CHECK(run_rl({"cluster.pools.0.host.memory=32 GiB"}).misfit_reason() == Containing{"on its host"});
}

TEST_CASE("a queue for sandboxes is told from slow tools") {
  const Result plenty = run_rl(agent());
  CHECK(plenty["tool_s"] == near(15));
  CHECK(plenty["sandbox_queue_s"] == 0);
  CHECK(plenty.findings.front() == Containing{"more sandboxes do not help"});
  const Result few = run_rl(agent({"agent.sandboxes={count: 8, held_for: call}"}));
  CHECK(few["tool_s"] == near(15));
  CHECK(few["phases_s.rollout"] == near(256 * 15.0 / 8, 0.03));
  CHECK(few.findings.front() == Containing{"queueing for sandboxes"});
}

TEST_CASE("sandboxes start cold once if they are reused, and calls end at their timeout") {
  const Settings base = agent({"agent.sandboxes={count: 256, cold_start: 60 s, warm_start: 2 s}"});
  CHECK(run_rl(base)["sandbox_start_s"] == near((60 + 3 * 2) / 4.0));
  CHECK(run_rl(with(base, {"agent.sandboxes.reuse=false"}))["sandbox_start_s"] == near(60));
  CHECK(run_rl(with(base, {"agent.sandboxes.warm=256"}))["sandbox_start_s"] == near(2));
  CHECK(run_rl(agent({"agent.timeout=1 s"}))["tool_timeouts"] == 3 * 1024);
  const Result ended =
      run_rl(agent({"agent.timeout=1 s", "agent.timeout_ends_episode=true", "pass_rate=0.5"}));
  CHECK(ended["tool_s"] == near(1));
  CHECK(ended["mixed_group_share"] == 0);
}

TEST_CASE("a context that is evicted during a call is prefilled again") {
  const Settings base = agent({"response_tokens={mean: 400, cap: 9999, sigma: 0}", "rollouts_per_prompt=1",
                               "prompts_per_step=256", "mini_batch=256"});
  CHECK(run_rl(base)["prefilled_tokens"] == 1024 * (150 + 3 * 100));
  CHECK(run_rl(with(base, {"agent.keep_kv=false"}))["reprefilled_tokens"] == 1024 * (100 + 300 + 500));
  CHECK(run_rl(with(base, {"rollout.prefix_caching=false"}))["reprefilled_tokens"] ==
        1024 * (250 + 450 + 650));
}

TEST_CASE("slices let a GPU environment work while the policy generates") {
  const Settings base{"cluster.pools.0.nodes=3", "prompts_per_step=512", "response_tokens=160", "steps=1",
                      "agent={turns: 20, gpu_environment: {gpus: 8, slices: 1, episode_time: 0.7 ms}}"};
  const double speed_up = 1 / rl_ratio(base, {"agent.gpu_environment.slices=2"}, "phases_s.rollout");
  CHECK(speed_up > 1.4);
  CHECK(speed_up < 2);
}

TEST_CASE("every key moves what it should") {
  struct Effect {
    Settings base;
    Settings change;
    const char* metric;
    bool raises;
  };
  const Settings experts{"model=qwen3-30b-a3b", "steps=1"};
  const Settings slow_reward{"reward.time=0.5 s"};
  const Settings stale = asynchronous({kLongTail, "partial_rollout=true"});
  for (const Effect& effect : std::vector<Effect>{
           {{}, {"epochs=2"}, "phases_s.update", true},
           {{}, {"mini_batch=2"}, "phases_s.update", true},
           {{}, {"gpus=8"}, "phases_s.update", true},
           {{}, {"train.lora_rank=16"}, "flops.update", false},
           {{}, {"old_log_probs=false"}, "step_s", false},
           {{}, {"use_reference=false"}, "step_s", false},
           {{}, {"algorithm=gspo"}, "step_s", false},
           {{}, {"idle_offload.optimizer=false"}, "phases_s.update", false},
           {{}, {"idle_offload.parameters=false"}, "phases_s.weight_sync", false},
           {{}, {"idle_offload.frozen=false"}, "phases_s.reference", false},
           {{}, {"validation={every: 2, prompts: 16}"}, "step_s", true},
           {{}, {"rollout.precision=fp8"}, "phases_s.rollout", false},
           {{}, {"rollout.kv_precision=fp8"}, "kv_capacity_tokens", true},
           {{}, {"rollout.max_sequences=4"}, "phases_s.rollout", true},
           {{"rollout.prefix_caching=false", "prompts_per_step=512"},
            {"rollout.engine=sglang"},
            "phases_s.rollout",
            true},
           {{}, {"rollout.prefix_caching=false"}, "prefilled_tokens", true},
           {{}, {"dispatch=least-loaded"}, "prefilled_tokens", true},
           {{"dispatch=least-loaded"}, {"dispatch=group-affine"}, "prefilled_tokens", false},
           {{"prompt_tokens=8000"}, {"rollout.max_batched_tokens=64"}, "generation_s.prefill", true},
           {{}, {"response_tokens.longest=2000"}, "phases_s.rollout", false},
           {{"prompts_per_step=64"},
            {"dataset_prompts=1", "response_tokens.correlation=1"},
            "phases_s.rollout",
            false},
           {{"train.micro_batch=1"}, {"train.forward_batch_factor=8"}, "phases_s.old_log_probs", false},
           {{"train.micro_batch=4"}, {"train.padding=longest"}, "phases_s.update", true},
           {{"train={zero: 3, recompute: full, micro_batch: 2, padding: longest}"},
            {"train.padding=cap"},
            "phases_s.update",
            true},
           {{"rollout.gpu_mem_util=0.2"}, {"train.micro_batch_tokens=20000"}, "peak_memory_gib", true},
           {slow_reward, {"reward.workers=64"}, "phases_s.reward", false},
           {slow_reward, {"reward.overlap=false"}, "phases_s.reward", true},
           {experts, {"rollout.ep=8"}, "kv_capacity_tokens", true},
           {stale, {"on_stale=drop"}, "length_bias", false},
           {with(stale, {"lookahead=0.1"}), {"lookahead=1"}, "step_s", false},
           {split(), {"weight_sync=sharded"}, "phases_s.weight_sync", false},
       }) {
    const double before = run_rl(effect.base)[effect.metric];
    const double change =
        (run_rl(with(effect.base, effect.change))[effect.metric] - before) / std::abs(before);
    CHECK_MESSAGE((effect.raises ? change : -change) > 0.01, effect.change.front());
  }
}

TEST_CASE("the trace shows every role, and no track does two things at once") {
  const Result result = simulate(small_rl(asynchronous(agent({"algorithm=ppo", "reward_model={}",
                                                              "agent.sandboxes.count=64", "steps=2"}))),
                                 {.timeline = true});
  std::set<std::string> groups;
  for (const Track& track : result.timeline) {
    groups.insert(track.group);
    const auto overlap = [](const Track::Interval& a, const Track::Interval& b) { return b.start < a.end; };
    CHECK(std::ranges::adjacent_find(track.intervals, overlap) == track.intervals.end());
  }
  CHECK(groups == std::set<std::string>{"phases", "rollout on main", "train", "reference", "critic",
                                        "reward_model", "reward", "environment"});
}

TEST_CASE("truncate_at cuts the same responses, and reports the bias") {
  const Result whole = run_rl();
  const Result cut = run_rl({"response_tokens.truncate_at=1000"});
  CHECK(whole["truncated_share"] == 0);
  CHECK(cut["truncated_share"] == near(0.36, 0.25));  // The normal tail beyond sigma / 2.
  CHECK(cut["length_bias"] == near(cut["mean_response_tokens"] / whole["mean_response_tokens"] - 1));
  CHECK(cut["step_s"] < whole["step_s"]);
}

TEST_CASE("a run that is too short to settle generates only what it trains") {
  const Result result = run_rl(asynchronous({"staleness=16", "steps=3"}));
  CHECK(result["rollouts_started"] == 3 * 32 * 8);
  CHECK(result["rollouts_trained"] == 3 * 32 * 8);
}

TEST_CASE("a cap that no response reaches does not enlarge the trainer's passes") {
  const auto peak = [](const char* cap) {
    return run_rl(split({cap, "rollout.gpu_mem_util=0.2"}))["peak_memory_gib"];
  };
  CHECK(peak("response_tokens.cap=131072") == near(peak("response_tokens.cap=32768")));
}

TEST_CASE("sandboxes are paid for, and a tool may take no time") {
  const Result result = run_rl(agent({"cluster.pools.0.usd_per_gpu_hour=2", "agent.tool_time=0",
                                      "agent.sandboxes={count: 300, usd_per_hour: 0.1}"}));
  CHECK(result["cost_usd"] == near((16 * 2 + 30) * result["duration_s"] / 3600));
}

}  // namespace rehearse::test
