#include "tests/support/imports.hpp"

// What the batches of each RL stack count, and where its roles run.
namespace rehearse::test {
namespace {

constexpr const char* kRlBatchKeys = "prompts_per_step rollouts_per_prompt mini_batch placement mode";

TEST_CASE("slime's global batch counts responses") {
  const std::string flags =
      " --hf-checkpoint /m/Qwen3-8B --actor-num-nodes 2 --rollout-batch-size 32 --n-samples-per-prompt 8 "
      "--global-batch-size 64 --rollout-max-response-len 4096 --tensor-model-parallel-size 2 "
      "--rollout-num-gpus-per-engine 4 --sglang-mem-fraction-static 0.7 --num-rollout 300 ";
  const Imported together("ray job submit -- python3 train.py" + flags + "--colocate\n");
  CHECK(in(together, "rl", kRlBatchKeys) == "32 8 8 colocated sync");
  CHECK(in(together, "rl", "framework steps") == "slime 300");
  CHECK(in(together, "rl.rollout", "tp gpu_mem_util") == "4 0.7");
  CHECK(together.pool("nodes") == "2");
  const Imported apart("python3 train_async.py" + flags + "--rollout-num-gpus 8\n");
  CHECK(in(apart, "rl", "placement mode") == "disaggregated one_step_off");
  CHECK(in(apart, "rl.train", "gpus tp") == "16 2");
  CHECK(apart.pool("nodes") == "3");
}

TEST_CASE("AReaL's backends name their GPUs") {
  const Imported job(
      "cluster: {n_nodes: 2, n_gpus_per_node: 8}\ngconfig: {n_samples: 4, max_new_tokens: 1024}\n"
      "rollout: {backend: 'sglang:d6p1t2', max_head_offpolicyness: 2}\ntrain_dataset: {batch_size: 256}\n"
      "actor: {path: Qwen/Qwen3-8B, backend: 'fsdp:d2c2', ppo_n_minibatches: 2}\n");
  CHECK(in(job, "rl", kRlBatchKeys) == "256 4 128 disaggregated async");
  CHECK(in(job, "rl", "staleness") == "2");
  CHECK(in(job, "rl.rollout", "gpus tp") == "12 2");
  CHECK(in(job, "rl.train", "gpus cp") == "4 2");
}

TEST_CASE("OpenRLHF's dotted flags and its earlier flat ones give one job") {
  const std::string program = "python3 -m openrlhf.cli.train_ppo_ray ";
  for (const char* flags :
       {"--actor.model_name_or_path Qwen/Qwen3-8B --rollout.batch_size 64 --rollout.n_samples_per_prompt 8 "
        "--train.batch_size 128 "
        "--algo.advantage.estimator group_norm --algo.kl.init_coef 0 --vllm.num_engines 4 "
        "--vllm.tensor_parallel_size 2 --ds.zero_stage 3",
        "--pretrain Qwen/Qwen3-8B --rollout_batch_size 64 --n_samples_per_prompt 8 --train_batch_size 128 "
        "--advantage_estimator group_norm --init_kl_coef 0 --vllm_num_engines 4 --vllm_tensor_parallel_size "
        "2 --zero_stage 3"}) {
    const Imported job(program + flags);
    CHECK(in(job, "rl", kRlBatchKeys) == "64 8 16 disaggregated sync");
    CHECK(in(job, "rl.rollout", "gpus tp") == "8 2");
    CHECK(in(job, "rl.train", "gpus zero") == "8 3");
  }
}

TEST_CASE("the batches of TRL's GRPO, and of the stacks that follow it, count responses") {
  const std::string batch =
      " --per_device_train_batch_size 4 --gradient_accumulation_steps 2 --steps_per_generation 8 "
      "--num_generations 8 --max_completion_length 1024 --use_vllm true --vllm_mode colocate\n";
  for (const std::string& text :
       {"accelerate launch --num_processes 8 grpo.py --model_name_or_path Qwen/Qwen3-1.7B" + batch,
        "NPROC_PER_NODE=8 swift rlhf --rlhf_type grpo --model Qwen/Qwen3-1.7B" + batch})
    CHECK_MESSAGE(in(Imported(text), "rl", kRlBatchKeys) == "32 8 8 colocated sync", text);
}

TEST_CASE("the server that TRL's GRPO generates on has GPUs of its own") {
  const Imported job(
      "trl vllm-serve --model Qwen/Qwen3-1.7B --tensor-parallel-size 2 &\n"
      "accelerate launch --num_processes 6 grpo.py --model_name_or_path Qwen/Qwen3-1.7B --use_vllm "
      "--vllm_mode server\n");
  CHECK(in(job, "rl.rollout", "gpus tp") == "2 2");
  CHECK(in(job, "rl.train", "gpus") == "6");
}

TEST_CASE("NeMo RL's distillation scores with the teacher") {
  const Imported job(
      "distillation: {num_prompts_per_step: 128, num_generations_per_prompt: 1}\nteacher: {model_name: "
      "Qwen/Qwen3-4B}\n"
      "policy: {model_name: Qwen/Qwen3-1.7B, train_global_batch_size: 64}\n");
  CHECK(in(job, "rl", "prompts_per_step mini_batch use_reference") == "128 64 true");
  CHECK(in(job, "rl.reference.model", "layers") == "36");
}

TEST_CASE("a reward model or a teacher takes the GPUs that its config gives it") {
  const Imported rewarded(
      "grpo: {}\npolicy: {model_name: Qwen/Qwen3-1.7B}\ndata: {default: {env_name: reward_model}}\n"
      "env: {reward_model: {model_name: Qwen/Qwen3-0.6B}}\ncluster: {gpus_per_node: 2}\n");
  CHECK(in(rewarded, "rl.reward_model", "gpus") == "1");
  const Imported taught(
      "gconfig: {max_new_tokens: 512}\nrollout: {backend: 'sglang:d2'}\nactor: {path: Qwen/Qwen3-1.7B, "
      "backend: 'fsdp:d2'}\n"
      "teacher: {path: Qwen/Qwen3-14B, backend: 'fsdp:d1t4'}\n");
  CHECK(in(taught, "rl.reference", "gpus tp") == "4 4");
}

TEST_CASE("slime's engines hold a quantised checkpoint as it is stored") {
  const auto rollout = [](const std::string& name) {
    return in(Imported("python3 train.py --colocate --rollout-batch-size 8 --rollout-max-response-len 512 "
                       "--hf-checkpoint /m/" +
                       name),
              "rl.rollout", "precision expert_precision");
  };
  CHECK(rollout("Qwen3-30B-A3B-FP8").starts_with("fp8 "));
  CHECK(rollout("Qwen3-30B-A3B-INT4") == "bf16 int4");
}

TEST_CASE("verl's tools give turns, and a limit on calls") {
  const Imported job(verl_command("@rollout.multi_turn.enable=True @rollout.multi_turn.max_assistant_turns=7 "
                                  "@rollout.multi_turn.tool_config_path=tools.yaml"),
                     {}, {{"tools.yaml", "tools:\n  - config: {rate_limit: 120, timeout: 30}\n"}});
  CHECK(in(job, "rl.agent.turns", "mean cap") == "4 7");
  CHECK(in(job, "rl.agent.sandboxes", "count") == "120");
  CHECK(job.yaml == Containing{"THE TOOLS' TIME IS A GUESS"});
}

}  // namespace
}  // namespace rehearse::test
