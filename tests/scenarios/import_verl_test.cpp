#include <fmt/format.h>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/logs/step_log.hpp"
#include "tests/support/imports.hpp"

namespace rehearse::test {
namespace {

std::vector<LoggedStep> logged_steps(const std::string& text) { return read_verl_steps(text).steps; }

std::string step_line(int step, int length, double mfu = 0.4,
                      const std::string& timers = "timing_s/step:31") {
  return fmt::format(
      "\x1b[36m(TaskRunner pid=7)\x1b[0m step:{} - perf/mfu/actor:np.float64({}) - training/global_step:{} - "
      "response_length/mean:{} - response_length/max:2048.0 - response_length/clip_ratio:0.02 - "
      "prompt_length/mean:100 - "
      "timing_s/gen:20 - timing_s/update_actor:10 - {} - timing_s/adv:0\n",
      step, mfu, step, length, timers);
}

std::string steps(double mfu = 0.46) {
  return step_line(1, 900, mfu) + step_line(2, 380, mfu) + step_line(3, 420, mfu);
}

constexpr const char* kDump =
    R"((TaskRunner pid=7) {'actor_rollout_ref': {'actor': {'ppo_micro_batch_size': None,
(TaskRunner pid=7)                                  'ppo_micro_batch_size_per_gpu': 2,
(WorkerDict pid=9)                                  'ppo_epochs': 5,
Training Progress:   0%|          | 0/9 [00:00<?, ?it/s]
(TaskRunner pid=7)                                  'saved': ['a}',
(TaskRunner pid=7)                                            'b']},
(TaskRunner pid=7)                        'model': {'path': 'Qwen/'
(TaskRunner pid=7)                                          'Qwen2.5-7B', 'override_config': {}},
(TaskRunner pid=7)                        'rollout': {'n': 8, 'enforce_eager': True, 'novelty': 1}},
(TaskRunner pid=7)  'algorithm': {'adv_estimator': 'grpo'},
(TaskRunner pid=7)  'data': {'max_response_length': 2048, 'train_batch_size': 64},
(TaskRunner pid=7)  'trainer': {'test_freq': 2}}
(TaskRunner pid=7) dataset len: 7000
(TaskRunner pid=7) dataset len: 300
)";

TEST_CASE("a verl command gets verl's defaults, and a stated guess of lengths") {
  const Imported job(verl_command(""));
  CHECK(job.model("layers hidden") == "28 3584");
  CHECK(in(job, "rl",
           "framework algorithm prompts_per_step rollouts_per_prompt mini_batch use_reference placement") ==
        "verl grpo 64 8 16 false colocated");
  CHECK(in(job, "rl.rollout", "tp gpu_mem_util max_sequences") == "2 0.5 256");
  CHECK(in(job, "rl.train", "micro_batch recompute zero padding") == "4 full 3 none");
  CHECK(in(job, "rl.idle_offload", "parameters optimizer") == "false false");
  CHECK(in(job, "rl.response_tokens", "mean cap") == "512 2048");
  CHECK(job.yaml == Containing{"LENGTHS ARE A GUESS"});
  CHECK(job.unused.empty());
}

TEST_CASE("--set wins over a verl command, also in what is derived") {
  CHECK(Imported(verl_command(""), {"rl.response_tokens.mean=700"}).yaml.find("GUESS") == std::string::npos);
  CHECK(in(Imported(verl_command(""), {"rl.response_tokens.cap=400"}), "rl.response_tokens", "mean") ==
        "100");
  CHECK(in(Imported(verl_command(""), {"rl.response_tokens=300", "rl.prompt_tokens=9"}), "rl.response_tokens",
           "cap") == "300");
  CHECK(in(Imported(verl_command(""), {"rl.train.micro_batch_tokens=9000"}), "rl.train", "micro_batch") ==
        "-");
  CHECK(in(Imported(verl_command(""), {"rl.prompts_per_step=8"}), "rl", "mini_batch") == "8");
  CHECK(in(Imported(verl_command(""), {"cluster={pools: [{nodes: 3, node: dgx-a100}]}"}), "rl", "gpus") ==
        "8");
  CHECK(in(Imported(verl_command(""), {"rl.rollout.gpus=2", "rl.mode=async"}), "rl.train", "gpus") == "6");
  CHECK(in(Imported(verl_command("trainer.test_freq=5"), {"rl.validation.prompts=30"}), "rl.validation",
           "every") == "5");
}

TEST_CASE("a verl script, with variables, quotes, Slurm and Ray") {
  const Imported job(
      "#SBATCH --nodes=2\nSP=${SP:-2}\nray job submit --no-wait -- " +
      verl_command("@model.path=\"$HOME/models/Qwen3-8B\" trainer.nnodes=$SLURM_NNODES "
                   "++@actor.ulysses_sequence_parallel_size=\u201C$SP\u201D +@actor.use_dynamic_bsz=True "
                   "@actor.ppo_max_token_len_per_gpu=$((4096 * 2)) @actor.fsdp_config.fsdp_size=8 "
                   "'@rollout.max_num_batched_tokens=${data.max_response_length}' "
                   "@rollout.log_prob_max_token_len_per_gpu=24576 @actor.use_kl_loss=True "
                   "+new.thing=\"{a: 1}\" @rollout.multi_turn.enable=True $MORE"));
  CHECK(job.pool("nodes") == "2");
  CHECK(job.model("layers") == "36");
  CHECK(in(job, "rl.train", "cp shard_size micro_batch_tokens forward_batch_factor") == "2 8 8192 3");
  CHECK(in(job, "rl.reference", "cp micro_batch_tokens forward_batch_factor") == "2 8192 1");
  CHECK(in(job, "rl.rollout", "max_batched_tokens") == "2048");
  CHECK(job.unused.size() == 2);
  CHECK(job.yaml == Containing{"new.thing.a (line 5)"});
  CHECK(job.yaml == Containing{"rl.agent.tool_time"});
}

TEST_CASE("a verl script that probes for an NPU finds GPUs, and other doubts are named") {
  const std::string choice = "case $DEVICE in gpu) N=4 ;; npu) N=2 ;; esac\n" + verl_command("@rollout.n=$N");
  const Imported job("DEVICE=${DEVICE:-$(python3 -c 'import torch_npu' && echo npu || echo gpu)}\n" + choice);
  CHECK(in(job, "rl", "rollouts_per_prompt") == "4");
  CHECK(import_refusal("DEVICE=$(probe)\n" + choice) == Containing{"--set rl.rollouts_per_prompt="});
}

TEST_CASE("verl's PPO, with a critic and a reward model") {
  const Imported job(verl_command(
      "algorithm.adv_estimator=gae critic.model.path=Qwen/Qwen2.5-1.5B "
      "critic.ppo_micro_batch_size=64 @model.lora_rank=8 "
      "@model.use_remove_padding=False critic.model.use_remove_padding=True reward_model.enable=True "
      "reward_model.model.path=Qwen/Qwen2.5-3B reward_model.enable_resource_pool=True "
      "reward_model.nnodes=1"));
  CHECK(in(job, "rl.train", "padding lora_rank") == "cap 8");
  CHECK(in(job, "rl.prompt_tokens", "cap") == "512");
  CHECK(in(job, "rl.critic", "micro_batch padding lora_rank") == "8 none 0");
  CHECK(in(job, "rl.critic.model", "hidden") == "1536");
  CHECK(in(job, "rl.reward_model", "gpus") == "8");
  CHECK(job.pool("nodes") == "2");
}

TEST_CASE("verl's critic has its FSDP settings in either place, and packs by default") {
  for (const std::string block : {"critic.fsdp", "critic.model.fsdp_config"}) {
    const Imported job(verl_command("algorithm.adv_estimator=gae " + block + ".fsdp_size=4"));
    CHECK(in(job, "rl.critic", "shard_size padding") == "4 none");
    CHECK(job.yaml == Containing{"critic.model.use_remove_padding=False"});
    CHECK(job.unused.empty());
  }
}

TEST_CASE("verl's Megatron backend recomputes only with a granularity") {
  const std::string layout =
      "--config-name ppo_megatron_trainer.yaml @model.enable_gradient_checkpointing=True "
      "@actor.megatron.pipeline_model_parallel_size=2 @actor.megatron.param_offload=True ";
  const Imported plain(verl_command(layout));
  CHECK(in(plain, "rl.train", "framework pp recompute") == "verl-megatron 2 none");
  CHECK(in(plain, "rl.idle_offload", "parameters optimizer") == "true false");
  CHECK(plain.unused.size() == 1);
  const std::string config = " +@actor.megatron.override_transformer_config.";
  const Imported full(verl_command(layout + config + "recompute_granularity=full" + config +
                                   "num_layers_in_last_pipeline_stage=12"));
  CHECK(in(full, "rl.train", "recompute stage_layers") == "full 16,12");
  CHECK(in(Imported(verl_command(layout + config + "gradient_accumulation_fusion=False")), "rl.train",
           "fused_grad_accum") == "false");
}

TEST_CASE("verl's asynchronous trainers") {
  const std::string split = "trainer.n_gpus_per_node=6 rollout.nnodes=1 rollout.n_gpus_per_node=2 ";
  const Imported off(verl_command(split, "recipe.one_step_off_policy.main_ppo"));
  CHECK(in(off, "rl", "mode placement old_log_probs") == "one_step_off disaggregated true");
  CHECK(off.pool("nodes gpus_per_node") == "1 8");

  const std::string text =
      verl_command(split +
                       "data.train_batch_size=0 async_training.staleness_threshold=0.5 "
                       "async_training.trigger_parameter_sync_step=2 rollout.total_rollout_steps=640",
                   "recipe.fully_async_policy.fully_async_main");
  CHECK(in(Imported(text), "rl", "mode lookahead prompts_per_step steps old_log_probs partial_rollout") ==
        "async 0.5 32 20 false true");
  CHECK(in(Imported(text, {"cluster.pools.main.nodes=4"}), "rl.rollout", "gpus") == "8");
}

TEST_CASE("the asynchronous modes of verl's V1 trainer") {
  const std::string separate = "trainer.v1.trainer_mode=separate_async trainer.n_gpus_per_node=4 ";
  const Imported apart(verl_command(
      separate + "@rollout.nnodes=1 trainer.v1.separate_async.hybrid_rollout.enable_switch=True"));
  CHECK(in(apart, "rl", "mode lookahead staleness on_stale partial_rollout prompts_per_step old_log_probs") ==
        "async 1 7 drop true 64 true");
  CHECK(in(apart, "rl.rollout", "gpus") == "4");
  CHECK(in(apart, "rl", "trainers_generate") == "true");
  CHECK(import_refusal(verl_command(separate)) == Containing{"add actor_rollout_ref.rollout.nnodes=N"});

  const std::string colocate =
      "trainer.v1.trainer_mode=colocate_async trainer.v1.colocate_async.num_warmup_batches=2 "
      "trainer.v1.sampler.max_off_policy_threshold=4 trainer.v1.sampler.max_off_policy_strategy=wait ";
  CHECK(in(Imported(verl_command(colocate)), "rl",
           "mode placement oversample partial_rollout staleness on_stale") == "sync colocated 3 true 3 wait");
  CHECK(in(Imported(verl_command(colocate + "trainer.use_v1=False")), "rl", "oversample") == "1");
  CHECK(Imported(verl_command(colocate + "algorithm.filter_groups.enable=True")).yaml ==
        Containing{"each step is simulated as synchronous"});
  CHECK(import_refusal(verl_command("trainer.v1.trainer_mode=mine")) == Containing{"separate_async"});
}

TEST_CASE("a verl log gives lengths, and its command or its dump the rest") {
  const Imported echoed("++ " + verl_command("") + steps());
  CHECK(in(echoed, "rl.response_tokens", "mean cap capped_share longest") == "400 2048 0.02 2048");
  CHECK(in(echoed, "rl", "steps") == "3");
  CHECK(echoed.yaml.find("GUESS") == std::string::npos);

  const Imported dumped(kDump + steps());
  CHECK(in(dumped, "rl", "prompts_per_step rollouts_per_prompt epochs") == "64 8 1");
  CHECK(in(dumped, "rl.validation", "every prompts") == "2 300");
  CHECK(dumped.unused.empty());
  CHECK(in(Imported("+ " + verl_command("") + kDump), "rl.train", "micro_batch") == "2");
  CHECK(Imported("+ " + verl_command("") + std::string(kDump).substr(0, 200)).yaml ==
        Containing{"is cut off"});
}

TEST_CASE("a verl log's MFU tells the GPU") {
  const auto gpu = [](const std::string& text, const Settings& settings = {}) {
    return in(Imported(text, settings), "cluster.pools.0.gpu", "name");
  };
  CHECK(gpu(kDump + steps(0.46)) == "a100-sxm-80gb");
  CHECK(gpu(kDump + steps(0.15)) == "h100-sxm-80gb");
  CHECK(gpu(kDump + steps(0.15) + "device memory used/total (GB): 17.01/139.7\n") == "h200-sxm-141gb");
  CHECK(gpu(kDump + steps(0.058) + "device memory used/total (GB): 17.01/287.9\n") == "mi355x");
  CHECK(gpu(kDump + steps(0.46), {"model=qwen2.5-1.5b", "rl.prompts_per_step=32"}) == "a100-sxm-80gb");
  CHECK(gpu(kDump + steps(0.46), {"cluster.pools.main.gpu=h20"}) == "h20");
}

TEST_CASE("a logged step's time leaves out validation, wherever verl timed it") {
  const auto total = [](const std::string& timers) {
    return logged_steps(step_line(1, 9, 0.4, timers)).at(0).total.value();
  };
  CHECK(total("timing_s/testing:8 - timing_s/step:39") == 31);
  CHECK(total("timing_s/testing:8 - timing_s/step:31") == 31);
  CHECK(total("timing_s/testing:8 - timing_s/sync_rollout_weights:9 - timing_s/step:39") == 39);
  CHECK(total("timing_s/testing:8 - timing_s/save_checkpoint:4 - timing_s/step:35") == 31);

  const auto old = logged_steps(
      "step:0 - val/score:1\nstep:1 - timing/gen:5 - timing/values:1 - timing/update_critic:2 - "
      "timing/testing:9 - "
      "response_length/mean:7 - prompt_length/mean:3\n");
  REQUIRE(old.size() == 1);
  CHECK(old[0].line == 2);
  CHECK(old[0].total.value() == 8);
  CHECK(old[0].critic == Seconds(3));

  const std::string whole = steps();
  CHECK(logged_steps(whole.substr(0, whole.rfind("1 - timing_s/adv"))).size() == 2);
}

TEST_CASE("verl input that cannot be used says where, and what to do") {
  CHECK(import_refusal(verl_command("@model.path=/ckpt/mine")) == Containing{"--set model="});
  CHECK(import_refusal(verl_command("@rollout.n=$N")) == Containing{"--set rl.rollouts_per_prompt="});
  CHECK(import_refusal(verl_command("@rollout.n=many")) == Containing{":3"});
  CHECK(import_refusal(verl_command("trainer.nnodes=$N")) == Containing{"cluster.pools.main.nodes"});
  CHECK(Imported(verl_command("trainer.nnodes=$N"), {"cluster.pools.main.nodes=2"}).pool("nodes") == "2");
  CHECK(import_refusal(steps()) == Containing{"neither verl's command nor its config"});
}

TEST_CASE("a verl log of an agent gives its turns, and its time in tools") {
  const auto log = shared_path("public/verl-more/puzzrl-search_r1_llama3.1-8b_faiss128.log");
  if (!log) return;
  const Node agent = *find_path(import_file(log->string(), {}).document, "rl.agent");
  CHECK(std::stod(find_path(agent, "turns.mean")->text) == near(1.97, 0.02));
  CHECK(std::stod(find_path(agent, "tool_time.mean")->text) == near(290, 0.3));
}

TEST_CASE("the public verl logs") {
  for (const auto& [backend, expected] :
       {std::pair("fsdp", "verl 1 16"), {"megatron", "verl-megatron 2 4"}}) {
    const auto path = shared_path(fmt::format("public/verl/verl_qwen2-7b_gpg_{}_8gpu.log", backend));
    if (!path) return;
    const std::string text = read_text(*path, kMegabyte);
    const Imported whole(text);
    CHECK(in(whole, "cluster.pools.0.gpu", "name") == "a100-sxm-80gb");
    CHECK(in(whole, "rl.train", "framework tp micro_batch") == expected);
    const auto job = [](const Imported& imported) {
      return to_yaml(imported.scenario({"assumptions=null"}).resolved());
    };
    CHECK(job(Imported(text.substr(text.find('\n')))) == job(whole));
    CHECK(logged_steps(text).size() == 21);
  }
}

}  // namespace
}  // namespace rehearse::test
