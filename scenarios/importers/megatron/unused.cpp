#include <array>

#include "scenarios/importers/megatron/megatron.hpp"

namespace rehearse::megatron {
namespace {

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {"this part of the architecture is not modelled",
     "spec yaml_cfg is_hybrid_model hybrid_override_pattern hybrid_layer_pattern hybrid_attention_ratio "
     "hybrid_mlp_ratio heterogeneous_layers_config_path heterogeneous_layers_config_encoded_json "
     "decoder_num_layers decoder_seq_length experimental_attention_variant linear_attention_freq "
     "attention_output_gate moe_latent_size qk_l2_norm retro_add_retriever use_checkpoint_args "
     "enable_mhc_connections mtp_use_repeated_layer"},
    {"the batch is simulated at its full size",
     "rampup_batch_size step_batch_size_schedule decrease_batch_size_if_needed"},
    {"attention is simulated over whole sequences",
     "reset_attention_mask sft dataloader_inter_document_masking hybrid_context_parallel"},
    {"give reliability.checkpoint instead", "save_interval"},
    {"the run is simulated to its end, as if it were resumed at once", "exit_interval exit_duration_in_mins"},
    {"evaluation is not simulated", "eval_interval"},
    {"only training steps of the whole model are simulated", "skip_train perform_rl_step freeze_all_layers"},
    {"this choice of number format is not modelled",
     "fp8_recipe=delayed fp8_param_gather fp4_param_gather fp4_param fp8_wgrad=True first_last_layers_bf16 "
     "fp32_residual_connection fp16_lm_cross_entropy use_precision_aware_optimizer "
     "reuse_grad_buf_for_mxfp8_param_ag keep_fp8_transpose_cache te_precision_config_file "
     "kitchen_config_file"},
    {"this choice of kernel is not modelled",
     "cross_entropy_loss_fusion bias_dropout_fusion=True bias_swiglu_fusion=True deterministic_mode "
     "use_te_activation_func use_fused_weighted_squared_relu moe_permute_fusion moe_router_fusion "
     "moe_use_legacy_grouped_gemm mla_down_proj_fusion optimizer_cuda_graph batch_invariant_mode "
     "use_transformer_engine_op_fuser"},
    {"whole passes are simulated as graphs", "cuda_graph_scope=full cuda_graph_modules=full"},
    {"this saving of memory is not modelled",
     "distribute_saved_activations moe_layer_recompute fine_grained_activation_offloading offload_modules "
     "empty_unused_memory_level moe_paged_stash "
     "mlp_chunks_for_training=1"},
    {"these shards of the weights are simulated as replicas",
     "gtp_weight_remat_size=1 expert_gtp_weight_remat_size=1"},
    {"tokens are neither dropped nor padded",
     "moe_expert_capacity_factor moe_pad_expert_input_to_capacity moe_expert_rank_capacity_factor"},
    {"this order of work is not modelled",
     "delay_wgrad_compute defer_embedding_wgrad_compute moe_shared_expert_overlap "
     "overlap_p2p_comm_warmup_flush overlap_param_gather_with_optimizer_step overlap_cpu_optimizer_d2h_h2d "
     "microbatch_group_size_per_vp_stage standalone_embedding_stage "
     "overlap_dispatch_backward_with_experts_wgrad"},
    {"this tuning of communication is not modelled",
     "ddp_bucket_size ddp_num_buckets ddp_pad_buckets_for_high_nccl_busbw align_grad_reduce=True nccl_ub "
     "use_sharp use_tp_pp_dp_mapping use_ring_exchange_p2p tp_comm_overlap_cfg tp_comm_overlap_ag=True "
     "tp_comm_overlap_rs=True tp_comm_overlap_rs_dgrad tp_comm_bulk_dgrad=True tp_comm_bulk_wgrad=True "
     "nccl_communicator_config_path hierarchical_context_parallel_sizes fsdp_double_buffer "
     "fsdp_manual_registration enable_full_sharding_in_hsdp outer_dp_sharding_strategy=no_shard "
     "moe_extended_tp moe_flex_dispatcher_backend=deepep moe_deepep_num_sms=20 distributed_backend=nccl"},
});

// Megatron derives these from other settings, so in a log they are not the user's choice.
constexpr auto kDerived = std::to_array<Unmodelled>({
    {"this choice of kernel is not modelled",
     "bias_gelu_fusion=True apply_rope_fusion=True persist_layer_norm=True attention_softmax_in_fp32 "
     "apply_query_key_layer_scaling"},
    {"this tuning of communication is not modelled",
     "align_param_gather=True async_tensor_model_parallel_allreduce=True"},
    {"this choice of number format is not modelled",
     "main_params_dtype=fp32 exp_avg_dtype=fp32 exp_avg_sq_dtype=fp32"},
    {"dropout is not modelled", "attention_dropout hidden_dropout"},
});

// Learning, logging, data, checkpoints and launchers.
constexpr std::string_view kIrrelevant =
    "lr lr_* *_lr warmup *weight_decay* clip_grad adam_* sgd_* muon_momentum *loss_scale* hysteresis seed "
    "*init_method* init_model_* *initialization data_parallel_random_init *opt_param_scheduler "
    "calculate_per_token_loss log_* logging_* *tensorboard* wandb_* *one_logger* timing_* barrier_with_* "
    "profile* use_pytorch_profiler record_memory_history memory_snapshot_path app_tag_* eval_* exit_* save "
    "save_* load load_* *ckpt* async_save *persistent_* finetune pretrained_checkpoint data_path "
    "*_data_path data_cache_path data_impl data_args_path split mock_data dataloader_type num_workers "
    "num_dataset_builder_threads mmap_* eod_mask_loss reset_position_ids "
    "create_attention_mask_in_dataloader vocab_file merge_file tokenizer_* tiktoken_* *_tokenizer "
    "trust_remote_code distributed_timeout_* local_rank node_rank master_* rdzv_* launch.* slurm.* "
    "use_mcore_models enable_experimental manual_gc* check_* rerun_mode adlr_* *norm_epsilon "
    "apply_layernorm_1p rotary_* *rope_scaling* rope_type no_rope_freq yarn_* mscale* openai_gelu "
    "squared_relu glu_linear_offset activation_func_clamp_value fp8_margin fp8_interval fp8_amax_* "
    "te_rng_tracker mtp_loss_scaling_factor moe_*_coeff moe_router_load_balancing_type "
    "moe_router_score_function moe_router_pre_softmax moe_router_topk_scaling_factor "
    "moe_router_bias_update_rate moe_router_dtype moe_input_jitter_eps moe_per_layer_logging "
    "ddp_average_in_collective gloo_process_groups cuda_graph_warmup_steps cross_entropy_fusion_impl "
    "deepspeed_activation_checkpointing";

// These are read where they matter, and otherwise do nothing in Megatron either.
constexpr std::string_view kConditional =
    "*vocab_size* vocab_extra_ids max_position_embeddings *position_embedding_type *add_position_embedding "
    "use_rotary_position_embeddings train_iters train_samples train_tokens recompute_* *_lora_rank "
    "qk_*head_dim v_head_dim kv_channels qk_layernorm *query_attention num_query_groups cp_comm_type "
    "expert_tensor_parallel_size overlap_param_gather data_parallel_sharding_strategy "
    "optimizer_offload_fraction window_attn_skip_freq moe_token_dispatcher_type moe_enable_deepep "
    "moe_router_num_groups moe_router_force_load_balancing overlap_moe_expert_parallel_comm";

}  // namespace

void list_unused(SourceSettings& source) {
  const bool experts =
      source.has("num_experts") && !matches_any(source.peek("num_experts"), "None 0 1 [[]1]");
  if (!source.flag("moe_grouped_gemm") && experts && !is_fork(source))
    source.assume("Experts are simulated with grouped GEMMs, though --moe-grouped-gemm is off.");
  source.leave_out(kUnmodelled);
  if (source.has_defaults) return;
  source.leave_out(kDerived);
  source.skip(kIrrelevant);
  source.skip(kConditional);
  source.leave_out_unread("not recognised");
}

}  // namespace rehearse::megatron
