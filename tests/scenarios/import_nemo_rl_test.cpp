#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

constexpr const char* kBase =
    R"(grpo: {num_prompts_per_step: 64, num_generations_per_prompt: 8, max_num_steps: 30, val_period: 0}
policy:
  model_name: Qwen/Qwen3-8B
  train_global_batch_size: 128
  train_micro_batch_size: 2
  max_total_sequence_length: 4096
  novelty: 3
  dtensor_cfg: {enabled: true, tensor_parallel_size: 2, activation_checkpointing: true}
  sequence_packing:
    enabled: true
    train_mb_tokens: ${mul:${policy.max_total_sequence_length}, ${..train_micro_batch_size}}
  generation:
    max_new_tokens: ${policy.max_total_sequence_length}
    vllm_cfg: {tensor_parallel_size: 2, gpu_memory_utilization: 0.7}
logger:
  log_dir: ${oc.env:LOGS}
cluster: {gpus_per_node: 8, num_nodes: 1}
)";

/// A config in another folder that inherits from the one above.
struct Child {
  explicit Child(const std::string& text, const Settings& settings = {}) {
    Scratch scratch;
    scratch.write("base.yaml", kBase);
    std::filesystem::create_directory(scratch.path("recipes"));
    const std::string path =
        scratch.write("recipes/job.yaml", "defaults: ../base.yaml\ngrpo: {seed: 1" + text);
    const Import imported = import_file(path, settings);
    yaml = to_yaml(imported);
    resolved = Scenario(imported.document).resolved();
  }

  [[nodiscard]] std::string rl(const std::string& block, const std::string& keys) const {
    return Imported::values(*find_path(resolved, block.empty() ? "rl" : "rl." + block), keys);
  }

  std::string yaml;
  Node resolved;
};

TEST_CASE("a NeMo RL config inherits, and its limit includes the prompt") {
  const Child job("}\n", {"rl.prompt_tokens=96"});
  CHECK(
      job.rl("", "framework prompts_per_step rollouts_per_prompt mini_batch steps placement use_reference") ==
      "nemo-rl 64 8 16 30 colocated true");
  CHECK(job.rl("response_tokens", "mean cap") == "1000 4000");
  CHECK(job.rl("train", "framework tp recompute micro_batch_tokens forward_batch_factor") ==
        "nemo-rl-dtensor 2 full 8192 2");
  CHECK(job.rl("rollout", "tp gpu_mem_util") == "2 0.7");
  CHECK(job.yaml == Containing{"policy.novelty (base.yaml, line 7)"});
}

TEST_CASE("a parent's interpolations see the child's values") {
  const Child job(
      "}\npolicy:\n  max_total_sequence_length: 8192\n  megatron_cfg: {enabled: true, context_parallel_size: "
      "4}\n");
  CHECK(job.rl("train", "framework tp cp recompute micro_batch_tokens") == "nemo-rl 1 4 none 4096");
  CHECK(Child("}\npolicy: {_override_: true, model_name: qwen3-8b}\n").rl("train", "tp") == "1");
  CHECK(Child("}\npolicy: {sequence_packing: {enabled: false}}\n").rl("train", "micro_batch padding") ==
        "2 cap");
}

TEST_CASE("NeMo RL's asynchronous GRPO") {
  const std::string text =
      ", async_grpo: {enabled: true, max_trajectory_age_steps: 2, in_flight_weight_updates: true}}\n"
      "policy: {generation: {colocated: {enabled: false, resources: {num_nodes: 1, gpus_per_node: 2}}}}\n";
  const Child lone(text);
  CHECK(lone.rl("", "mode staleness partial_rollout in_flight_updates train_on") ==
        "async 2 true true batch");
  CHECK(lone.rl("rollout", "gpus") == "2");
  CHECK(Child(text + "cluster: {num_nodes: 3}\n").rl("train", "gpus") == "16");
}

TEST_CASE("the samplers of NeMo RL's single controller") {
  const auto job = [](const std::string& settings) {
    return Child(", async_grpo: null}\nasync_rl: {" + settings +
                 "}\n"
                 "policy: {train_global_batch_size: 512, generation: {colocated: {enabled: false, resources: "
                 "{gpus_per_node: 2}}}}\n");
  };
  const std::string bounds = "mode staleness lookahead on_stale";
  const Child gated = job("sampler: {max_lookahead_versions: 2}, min_groups_for_streaming_train: 64");
  CHECK(gated.rl("", bounds) == "async 2 - wait");
  CHECK(gated.rl("", "train_on partial_rollout in_flight_updates") == "batch true true");
  CHECK(gated.yaml == Containing{"lets 32 prompts generate at once; here up to 192 may"});
  CHECK(job("sampler: {name: ready_first, max_staleness_versions: 3}").rl("", bounds) == "async - 3 wait");
  CHECK(job("sampler: {name: windowed}, max_buffered_rollouts: 160").rl("", bounds) == "async 1 1.5 drop");
  CHECK(job("recompute_kv_cache_after_weight_updates: true").rl("", "train_on in_flight_updates") ==
        "micro-batch false");
  CHECK(job("sampler: {name: custom}").yaml == Containing{"in_order is simulated"});
}

TEST_CASE("NeMo RL's engines each have their own names") {
  const auto engine = [](const std::string& generation) {
    return Child("}\npolicy: {generation: {" + generation + "}}\n")
        .rl("rollout", "engine tp gpu_mem_util kv_free_share max_sequences");
  };
  CHECK(engine(
            "backend: sglang, sglang_cfg: {tp_size: 4, mem_fraction_static: 0.5, max_running_requests: 9}") ==
        "sglang 4 0.5 - 9");
  const std::string trtllm =
      "backend: trtllm, trtllm_cfg: {tensor_parallel_size: 8, gpu_memory_utilization: 0.4, max_batch_size: "
      "7}";
  CHECK(engine(trtllm) == "trtllm 8 - 0.4 7");
  CHECK(engine(trtllm + ", trtllm_kwargs: {kv_cache_config: {free_gpu_memory_fraction: 0.3}}") ==
        "trtllm 8 - 0.3 7");
}

TEST_CASE("NeMo RL's settings that add or save passes") {
  const std::string forced = "}\nloss_fn: {force_on_policy_ratio: true, use_cispo: true}\n";
  CHECK(Child(forced).rl("", "algorithm old_log_probs") == "cispo false");
  CHECK(Child(", seq_logprob_error_threshold: 2" + forced).rl("", "old_log_probs") == "true");
  CHECK(Child(", val_period: 5, val_num_generations_per_prompt: 4}\n")
            .rl("validation", "rollouts_per_prompt") == "4");
  CHECK(Child("}\npolicy: {megatron_cfg: {enabled: true, mtp_num_layers: 1, gradient_accumulation_fusion: "
              "false}}\n")
            .rl("train", "mtp fused_grad_accum") == "1 false");
}

TEST_CASE("NeMo RL's usual values stand for a missing parent") {
  const Imported job("defaults: grpo_megatron.yaml\npolicy: {model_name: Qwen/Qwen2.5-1.5B}\n");
  CHECK(Imported::values(*find_path(job.resolved, "rl.train"), "framework micro_batch_tokens") ==
        "nemo-rl 2048");
  CHECK(job.yaml == Containing{"grpo_megatron.yaml is missing"});
  CHECK(job.yaml == Containing{"grpo.num_prompts_per_step 32"});
}

TEST_CASE("a NeMo RL config that cannot be used says where, and what to do") {
  const std::string model = "policy:\n  model_name: qwen3-8b\n";
  CHECK(import_refusal("defaults: a.yaml\n" + model, {}, {{"a.yaml", "defaults: a.yaml\n"}}) ==
        Containing{"in a circle"});
  CHECK(import_refusal("defaults: grpo_math_1B.yaml\ndata: {shuffle: false}\n") ==
        Containing{"--set model="});
  CHECK(import_refusal("grpo: {seed: 1}\n") == Containing{"--set model="});
  CHECK(import_refusal("grpo:\n  num_prompts_per_step: ${grpo.num_prompts_per_step}\n" + model) ==
        Containing{"--set rl.prompts_per_step="});
  CHECK(import_refusal(model + "  generation: {colocated: {enabled: false}}\n") ==
        Containing{"resources.gpus_per_node"});
}

}  // namespace
}  // namespace rehearse::test
