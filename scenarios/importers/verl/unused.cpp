#include <array>

#include "scenarios/importers/verl/verl.hpp"

namespace rehearse::verl {
namespace {

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {"these kernels save time and memory that the simulation does not",
     "model.use_liger model.use_fused_kernels model.tiled_mlp.enabled actor.entropy_checkpointing "
     "actor.entropy_from_logits_with_chunking actor.use_prefix_grouper"},
    {"give reliability.checkpoint instead", "trainer.save_freq=-1"},
    {"there is no validation before the first step here", "trainer.val_before_train"},
    {"every step updates the policy here", "trainer.critic_warmup trainer.val_only"},
    {"sequences are always shared evenly between replicas here", "trainer.balance_batch=True"},
    {"the engine is simulated without it",
     "rollout.pipeline_model_parallel_size=1 rollout.data_parallel_size=1 rollout.over_sample_rate "
     "rollout.layered_summon rollout.multi_stage_wake_up rollout.skip_rollout "
     "rollout.cudagraph_capture_sizes rollout.engine_kwargs.vllm.swap_space "
     "rollout.engine_kwargs.sglang.attention_backend rollout.enable_rollout_routing_replay "
     "rollout.ignore_eos rollout.disaggregation.enabled rollout.full_determinism skip.rollout.enable"},
    {"prompts are always prefilled in chunks here", "rollout.enable_chunked_prefill=True"},
    {"a colocated engine always gives up its cache here", "rollout.free_cache_engine=True"},
    {"multi-token prediction is not simulated in RL", "model.mtp.enable"},
    {"it is not simulated",
     "actor.fsdp_config.model_dtype=fp32 actor.fsdp_config.wrap_policy.min_num_params "
     "actor.megatron.override_transformer_config.pipeline_model_parallel_layout "
     "actor.megatron.override_transformer_config.attention_backend=flash "
     "async_training.use_trainer_do_validate async_training.compute_prox_log_prob distillation.enabled "
     "async_training.use_dynamic_resource_scheduling actor.fsdp_config.pad_to_length "
     "actor.fsdp_config.qat.enable actor.use_torch_compile=True"},
    {"LoRA is simulated on all the layers' matrices", "model.target_modules=all-linear"},
    {"the time of your rewards is unknown; see rl.reward",
     "custom_reward_function.path reward.custom_reward_function.path reward_model.sandbox_fusion.url "
     "reward.sandbox_fusion.url"},
});

/// They change what is learnt or where it is written, or they follow from settings that were used.
constexpr std::string_view kHarmless =
    "launch.program hydra.* ray_init.* ray_kwargs.* *profile* *.optim.lr* *.optim.*decay* *.optim.*warmup* "
    "*.optim.betas *.optim.clip_grad *.optim.min_lr* *.optim.total_training_steps *clip_ratio* *cliprange* "
    "*.grad_clip *.entropy_coeff *.kl_loss_* *.loss_agg_mode *.policy_loss.* *.use_gpg_loss *.shuffle "
    "*seed *.checkpoint.* *.strategy *.tis_* *trust_remote_code *.use_shm *nccl_timeout *_timeout "
    "*checkpointing_path *use_dist_checkpointing *mbridge *.load_weight *.grad_offload *.use_torch_compile "
    "hybrid_engine model_engine algorithm.* data.* generators.* *reward_kwargs* *reward_manager* "
    "*custom_reward_function.* model.lora_alpha model.lora.* model.lora_rank model.megatron_lora_rank "
    "model.*chat_template model.tokenizer_path model.use_remove_padding "
    "model.override_config.max_position_embeddings model.override_config.*pdrop "
    "model.override_config.*dropout model.gradient_checkpointing_kwargs.* ref.*.param_offload "
    "critic.model.tokenizer_path reward_model.model.input_tokenizer reward_model.*.param_offload "
    "rollout.temperature rollout.top_? rollout.do_sample rollout.val_kwargs.* rollout.mode "
    "rollout.load_format rollout.calculate_log_probs rollout.disable_log_stats "
    "rollout.multi_turn.* rollout.trace.* trainer.*_name trainer.logger trainer.*_dir trainer.resume_* "
    "trainer.total_epochs trainer.val_before_train trainer.log_* trainer.*ckpt* trainer.device "
    "trainer.nnodes trainer.n_gpus_per_node trainer.use_*";

/// verl's own configs hold the defaults that are assumed. Any other is a file that is not read.
constexpr std::string_view kOwnConfigs =
    "*ppo_trainer* *ppo_megatron_trainer* dapo_trainer* dapo_megatron_trainer*";

}  // namespace

void list_unused(Draft& draft) {
  SourceSettings& source = draft.source;
  if (!source.has_defaults && !matches_any(source.peek("launch.config"), kOwnConfigs))
    source.leave_out("launch.config", "this config is not read, so verl's defaults stand for its settings");
  source.skip("launch.config");
  if (draft.text("rl.placement") != "colocated") source.skip("rollout.free_cache_engine");
  if (draft.number("rl.train.lora_rank", 0) == 0) source.skip("model.target_modules");
  if (draft.text("rl.algorithm") != "ppo") source.skip("critic.*");
  if (draft.text("rl.use_reference") != "true" || draft.number("rl.train.lora_rank", 0) > 0)
    source.skip("ref.*");
  if (source.has_defaults) source.skip("trainer.val_before_train");
  source.leave_out(kUnmodelled);
  if (!source.flag("reward_model.enable")) source.skip("reward_model.* reward.reward_model.*");
  source.skip(kHarmless);
  if (source.has_defaults) {
    source.leave_out_unread("the model is simulated as it is published",
                            "model.override_config.*_size model.override_config.num_*");
  } else {
    source.leave_out_unread("it is not recognised, or not simulated");
  }
}

}  // namespace rehearse::verl
