#include <array>

#include "scenarios/importers/nemo_rl/nemo_rl.hpp"

namespace rehearse::nemo_rl {
namespace {

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {"give reliability.checkpoint instead", "checkpointing.enabled"},
    {"validation happens only at its period here", "grpo.val_at_start grpo.val_at_end"},
    {"only the prompts that are trained on are generated", "grpo.batch_multiplier=1"},
    {"add it with --set rl.reward_model.model=NAME and rl.reward_model.gpus=N", "env.reward_model.enabled"},
    {"the turns and the tools' latency are unknown; see rl.agent", "env.should_use_nemo_gym"},
    {"the engine is simulated without it",
     "policy.generation.vllm_cfg.pipeline_parallel_size=1 policy.generation.vllm_cfg.use_deep_gemm "
     "policy.generation.vllm_cfg.num_first_layers_in_bf16 "
     "policy.generation.vllm_cfg.num_last_layers_in_bf16 policy.draft.enabled "
     "policy.generation.sglang_cfg.dp_size=1 policy.generation.sglang_cfg.pp_size=1"},
    {"it is not simulated",
     "policy.logprob_chunk_size policy.offload_optimizer_for_logprob policy.fsdp_offload_enabled "
     "policy.activation_checkpointing_enabled policy.dtensor_cfg.custom_parallel_plan "
     "policy.dtensor_cfg.clear_cache_every_n_steps policy.megatron_cfg.empty_unused_memory_level "
     "policy.megatron_cfg.defer_fp32_logits policy.megatron_cfg.moe_permute_fusion "
     "policy.megatron_cfg.apply_rope_fusion=true policy.megatron_cfg.bias_activation_fusion=true "
     "policy.megatron_cfg.moe_shared_expert_overlap policy.megatron_cfg.moe_token_dispatcher_type=alltoall "
     "policy.megatron_cfg.optimizer.optimizer=adam policy.optimizer.name=torch.optim.AdamW "
     "policy.megatron_cfg.distributed_data_parallel_config.use_custom_fsdp "
     "policy.megatron_cfg.distributed_data_parallel_config.overlap_param_gather=true "
     "policy.megatron_cfg.use_fused_linear_logprobs policy.megatron_cfg.cuda_graph_impl=none "
     "policy.megatron_cfg.fine_grained_activation_offloading "
     "policy.megatron_cfg.use_fused_weighted_squared_relu policy.megatron_cfg.mtp_use_repeated_layer "
     "policy.megatron_cfg.optimizer.use_precision_aware_optimizer data_plane.enabled"},
});

/// They change what is learnt or where it is written, or they follow from settings that were used.
constexpr std::string_view kHarmless =
    "logger.* checkpointing.* data.* env.* loss_fn.* grpo.*seed grpo.normalize_rewards "
    "grpo.use_leave_one_out_baseline grpo.val_at_* grpo.val_batch_size grpo.max_num_epochs "
    "grpo.overlong_filtering grpo.reward_* grpo.adv_estimator.* grpo.dynamic_sampling_* grpo.*_threshold "
    "policy.tokenizer* policy.max_grad_norm policy.optimizer* *scheduler* policy.generation_batch_size "
    "policy.make_sequence_length_divisible_by policy.generation.temperature policy.generation.top_? "
    "policy.generation.stop_* *.async_engine *metrics_logger* *_cfg.enabled *_cfg._v2 *_cfg.optimizer.* "
    "*_cfg.converter_type *_cfg.pipeline_dtype *_cfg.*moe_router* *.env_vars* *.average_in_collective "
    "*.data_parallel_sharding_strategy reward_penalties.* data_plane.* policy.draft.* grpo.val_start_at "
    "grpo.advantage_clip_* grpo.*_advantage grpo.stop_at_* *port_range_* policy.generation.val_* "
    "policy.generation.refit_cfg.* policy.generation.real_quant_* *.logprobs_mode *.use_tqdm "
    "*.reset_encoder_cache_* *_cfg.checkpoint.* *_cfg.mtp_* *_cfg.cuda_graph_* *_cfg.fused_linear_* "
    "*.force_reconvert_from_hf *_logging *.use_gloo_process_groups *.model_path *.random_seed "
    "*.skip_server_warmup *.sglang_*_config.*";

}  // namespace

void list_unused(SourceSettings& source) {
  source.leave_out(kUnmodelled);
  source.skip(kHarmless);
  source.skip_unset();
  source.leave_out_unread("it is not recognised, or not simulated");
}

}  // namespace rehearse::nemo_rl
