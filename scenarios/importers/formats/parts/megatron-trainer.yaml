# How Megatron Core trains, once the model and the degrees are known. A setting that is absent here leaves the key to the
# framework, so a table gives the defaults in which its stack differs.
takes: {role: training, p: "", interleaving: virtual_pipeline_model_parallel_size}
defaults:
  <p>decoder_first_pipeline_num_layers: = <p>num_layers_in_first_pipeline_stage
  <p>decoder_last_pipeline_num_layers: = <p>num_layers_in_last_pipeline_stage
  $<role>.embedding: = 1 if <p>account_for_embedding_in_pipeline_split else 0
  $<role>.loss: = 1 if <p>account_for_loss_in_pipeline_split else 0
  $<role>.slots: = key.model.layers + $<role>.embedding + $<role>.loss
  # A config lists the parts by name.
  $<role>.layout: >-
    = replace(replace(replace(replace(replace(<p>pipeline_model_parallel_layout, '],[', '|'),
    'decoder', 't'), 'embedding', 'E'), 'loss', 'L'), 'mtp', 'm')
  $<role>.fsdp: = <p>use_torch_fsdp2 or <p>use_megatron_fsdp or <p>use_custom_fsdp
  $<role>.fsdp_stage:
    by: = first(<p>data_parallel_sharding_strategy, 'optim_grads_params')
    no_shard: 0
    optim: 1
    optim_grads: 2
    optim_grads_params: 3
  $<role>.shards_weights: = $<role>.fsdp and key.<role>.zero > 1
  $<role>.recompute: = <p>recompute_granularity
  # For a search's winner: how a switch is turned off, and whether the layers need no layout.
  $off: false
  $no_recompute: null
  $<role>.parts: = key.<role>.pp * key.<role>.virtual_stages
  $<role>.as_written: = not changed('<role>.stage_layers')
  $<role>.even: >-
    = key.<role>.pp == 1
    or (key.model.layers % $<role>.parts == 0 and key.<role>.stage_layers == even_parts(key.model.layers, $<role>.parts, 0,
    0))
  $<role>.layers_per_part: = <p>num_layers_per_virtual_pipeline_stage if $<role>.as_written else None
rules:
  - if: = key.<role>.pp > 1
    about: <role>.stage_layers
    then:
      - if: = has('<p>pipeline_model_parallel_layout')
        <role>.stage_layers: = parts_of_layout($<role>.layout)
        <role>.virtual_stages: = divide_up(len(key.<role>.stage_layers), key.<role>.pp)
        else:
          - <role>.virtual_stages: >-
              = first(<p>virtual_pipeline_model_parallel_size, <p>num_virtual_stages_per_pipeline_rank,
              divide_up($<role>.slots, key.<role>.pp * <p>num_layers_per_virtual_pipeline_stage), 1)
          - if: = has('<p>*first_pipeline* <p>*last_pipeline*')
            then:
              - if: = first(<p>decoder_first_pipeline_num_layers, <p>decoder_last_pipeline_num_layers) != None
                <role>.stage_layers: >-
                  = parts_with_ends(key.model.layers, key.<role>.pp, <p>decoder_first_pipeline_num_layers,
                  <p>decoder_last_pipeline_num_layers)
          - if: = key.<role>.stage_layers == None and $<role>.embedding + $<role>.loss == 2
            <role>.embedding_counts_as_layer: true
          - if: = key.<role>.stage_layers == None and $<role>.embedding + $<role>.loss == 1
            <role>.stage_layers: >-
              = even_parts(key.model.layers, key.<role>.pp * key.<role>.virtual_stages, $<role>.embedding, $<role>.loss)
          - if: >-
              = not given('<role>.virtual_stages') and $<role>.slots % (key.<role>.pp *
              <p>num_layers_per_virtual_pipeline_stage)
            refuse:
              <p>num_layers_per_virtual_pipeline_stage: >-
                got {<p>num_layers_per_virtual_pipeline_stage}, which does not divide the {$<role>.slots} layers over
                {key.<role>.pp} stages; use a divisor
      # Only the interleaved schedule sends without waiting.
      - <role>.pp_overlap: = None if <p>overlap_p2p_comm == None else <p>overlap_p2p_comm and key.<role>.virtual_stages > 1
        <role>.pp_scatter: = <p>scatter_gather_tensors_in_pipeline

  # Muon's state is shared out by layer, and a log then shows the plain flag as off.
  - <role>.zero: >-
      = (3 if first(<p>torch_fsdp2_reshard_after_forward, True) and not <p>torch_fsdp2_no_reshard_after_forward else 2)
      if <p>use_torch_fsdp2 else $<role>.fsdp_stage if $<role>.fsdp
      else first($zero_of_deepspeed, 1 if <p>use_layer_wise_distributed_optimizer or <p>optimizer == 'dist_muon'
      or first(<p>use_distributed_optimizer, True) else 0)
    <role>.dp_overlap: = True if $<role>.shards_weights else <p>overlap_grad_reduce
    <role>.prefetch: = True if $<role>.shards_weights or key.<role>.zero == 3 else <p>overlap_param_gather
  - if: = <p>optimizer_cpu_offload or <p>cpu_optimizer
    <role>.offload.optimizer: = first(<p>optimizer_offload_fraction, 1)
  - if: = <p>cpu_offloading_num_layers > 0
    <role>.offload.activations: = <p>cpu_offloading_num_layers / key.model.layers

  - <role>.recompute: {by: = $<role>.recompute, none: none, selective: selective, full: full}
  - if: = key.<role>.recompute == 'selective'
    <role>.selective:
      each: = items(first(<p>recompute_modules, 'core_attn'))
      core_attn: attention
      layernorm: norm
      mla_up_proj: mla
      mlp shared_experts: mlp
      moe: moe
      moe_act: activation
  - if: = key.<role>.recompute == 'full' and not given('<role>.recompute')
    then:
      - if: = <p>recompute_method == 'block'
        <role>.recompute_layers: = <p>recompute_num_layers
      - if: = <p>recompute_method != 'block' and <p>recompute_num_layers > 1
        unused:
          <p>recompute_num_layers: each layer is recomputed on its own

  - if: = first(<p>fp8, <p>fp8_format, <p>fp4, <p>fp4_format) != None or <p>fp8_hybrid or <p>fp8_e4m3
    <role>.precision: = 'fp4' if first(<p>fp4, <p>fp4_format) != None else 'fp8'
    <role>.dtypes.gathered: = 'fp8' if <p>fp8_param_gather or <p>fp4_param_gather else 'bf16'
    <role>.fp8_attention: = <p>fp8_dot_product_attention or <p>fp8_multi_head_attention
  - if: = <p>use_precision_aware_optimizer
    # Beside bf16 weights, a 32-bit copy is kept as just its lower half.
    $halved: >-
      = first(<p>store_param_remainders, True) and first(key.<role>.precision, 'bf16') == 'bf16' and not
      <p>optimizer_cpu_offload
    <role>.dtypes.master:
      by: = first(<p>main_params_dtype, 'fp32')
      "*32": = 'bf16' if $halved else 'fp32'
      "*bf*16": bf16
      "*16": fp16
    <role>.dtypes.first_moment: {by: = <p>exp_avg_dtype, "*32": null, "*bf*16": bf16, "*16": fp16, "*8": fp8}
    <role>.dtypes.second_moment: {by: = <p>exp_avg_sq_dtype, "*32": null, "*bf*16": bf16, "*16": fp16, "*8": fp8}
  - <role>.optimizer: = 'muon' if like(<p>optimizer, '*muon') else None
  - if: = <p>optimizer != None and not like(<p>optimizer, 'adam* *muon')
    unused:
      <p>optimizer: simulated as Adam
  - <role>.fused_grad_accum: = <p>gradient_accumulation_fusion
    <role>.tp_overlap: = <p>tp_comm_overlap
  - if: = <p>enable_cuda_graph or <p>external_cuda_graph or first(<p>cuda_graph_impl, 'none') != 'none'
    <role>.cuda_graphs: true
    else:
      - moot: <p>cuda_graph_*
  - if: = <p>cross_entropy_fusion_impl == 'te' and <p>cross_entropy_loss_fusion
    <role>.loss: in-place

  - if: = <p>mtp_num_layers > 0
    <role>.mtp: = <p>mtp_num_layers
  - if: = key.model.experts > 0
    <role>.expert_kernel: = None if <p>moe_grouped_gemm == None else 'grouped' if <p>moe_grouped_gemm else 'loop'
    then:
      - if: = <p>moe_pad_expert_input_to_capacity
        <role>.expert_capacity: = <p>moe_expert_capacity_factor
    else:
      - moot: <p>moe_*
  - if: = key.<role>.ep > 1
    <role>.dispatch: = 'deepep' if <p>moe_enable_deepep or <p>moe_token_dispatcher_type == 'flex' else 'all-to-all'
    <role>.ep_overlap: = <p>overlap_moe_expert_parallel_comm
    <role>.routing_skew: = 0 if <p>moe_router_force_load_balancing else None
    then:
      - if: = key.<role>.dispatch != 'deepep' and <p>moe_token_dispatcher_type == 'allgather'
        about: <role>.dispatch
        assume: Megatron's allgather dispatcher is simulated as all-to-all.

  - if: = key.model.experts > 0
    search: <role>.ep
  - if: = not $<role>.fsdp and $zero_of_deepspeed == None
    search: <role>.zero=0,1
  - search: <role>.tp <role>.pp <role>.cp <role>.recompute <role>.sequence_parallel <role>.virtual_stages
    write:
      <p>tensor_model_parallel_size: = key.<role>.tp
      <p>pipeline_model_parallel_size: = key.<role>.pp
      <p>context_parallel_size: = key.<role>.cp
      <p>expert_model_parallel_size: = key.<role>.ep
      <p>sequence_parallel: = True if key.<role>.sequence_parallel and key.<role>.tp > 1 else $off
      <p>use_distributed_optimizer: = True if key.<role>.zero > 0 else $off
      <p>recompute_granularity: = $no_recompute if key.<role>.recompute == 'none' else key.<role>.recompute
      <p>recompute_method: >-
        = None if key.<role>.recompute != 'full' else 'uniform' if key.<role>.recompute_layers == None else 'block'
      <p>recompute_num_layers: = first(key.<role>.recompute_layers, 1) if key.<role>.recompute == 'full' else None
      <p>num_layers_per_virtual_pipeline_stage: = $<role>.layers_per_part
      <p><interleaving>: >-
        = key.<role>.virtual_stages if key.<role>.virtual_stages > 1 and $<role>.layers_per_part == None and $<role>.even
        else None
      <p>pipeline_model_parallel_layout: = None if $<role>.even else layout_of(key.<role>.stage_layers)
      <p>decoder_first_pipeline_num_layers: = <p>decoder_first_pipeline_num_layers if $<role>.as_written else None
      <p>decoder_last_pipeline_num_layers: = <p>decoder_last_pipeline_num_layers if $<role>.as_written else None
      <p>account_for_embedding_in_pipeline_split: >-
        = <p>account_for_embedding_in_pipeline_split if $<role>.as_written else $off
      <p>account_for_loss_in_pipeline_split: = <p>account_for_loss_in_pipeline_split if $<role>.as_written else $off
  - under: <p>
    unmodelled:
      this choice of number format is not modelled: >-
        fp8_recipe=delayed fp4_param fp8_wgrad=True first_last_layers_bf16 fp32_residual_connection fp16_lm_cross_entropy
        reuse_grad_buf_for_mxfp8_param_ag keep_fp8_transpose_cache te_precision_config_file kitchen_config_file
      this choice of kernel is not modelled: >-
        cross_entropy_loss_fusion bias_dropout_fusion=True bias_swiglu_fusion=True bias_activation_fusion=True
        deterministic_mode use_te_activation_func use_fused_weighted_squared_relu moe_permute_fusion moe_router_fusion
        moe_use_legacy_grouped_gemm mla_down_proj_fusion optimizer_cuda_graph batch_invariant_mode
        use_transformer_engine_op_fuser
      whole passes are simulated as graphs: cuda_graph_scope=full cuda_graph_modules=full
      this saving of memory is not modelled: >-
        distribute_saved_activations moe_layer_recompute fine_grained_activation_offloading offload_modules
        empty_unused_memory_level moe_paged_stash mlp_chunks_for_training=1
      these shards of the weights are simulated as replicas: gtp_weight_remat_size=1 expert_gtp_weight_remat_size=1
      tokens are neither dropped nor padded: moe_expert_capacity_factor moe_expert_rank_capacity_factor
      this order of work is not modelled: >-
        delay_wgrad_compute defer_embedding_wgrad_compute moe_shared_expert_overlap overlap_p2p_comm_warmup_flush
        overlap_p2p_communication_warmup_flush overlap_param_gather_with_optimizer_step overlap_cpu_optimizer_d2h_h2d
        microbatch_group_size_per_v*_stage standalone_embedding_stage overlap_dispatch_backward_with_experts_wgrad
      this tuning of communication is not modelled: >-
        ddp_bucket_size ddp_num_buckets ddp_pad_buckets_for_high_nccl_busbw align_grad_reduce=True nccl_ub use_nccl_ub
        use_sharp
        use_tp_pp_dp_mapping use_ring_exchange_p2p tp_comm_overlap_cfg tp_comm_overlap_ag=True tp_comm_overlap_rs=True
        tp_comm_overlap_rs_dgrad tp_comm_bulk_dgrad=True tp_comm_bulk_wgrad=True nccl_communicator_config_path
        hierarchical_context_parallel_sizes fsdp_double_buffer fsdp_manual_registration enable_full_sharding_in_hsdp
        outer_dp_sharding_strategy=no_shard moe_extended_tp moe_flex_dispatcher_backend=deepep moe_deepep_num_sms=20
        distributed_backend=nccl
    # Learning, logging, data and checkpoints.
    harmless: >-
      lr lr_* *_lr warmup *weight_decay* clip_grad adam_* sgd_* muon_momentum *loss_scale* hysteresis seed *init_method*
      init_model_* *initialization data_parallel_random_init *opt_param_scheduler calculate_per_token_loss log_* logging_*
      *tensorboard* wandb_* *one_logger* timing_* barrier_with_* profile* use_pytorch_profiler record_memory_history
      memory_snapshot_path app_tag_* eval_* exit_* save save_* load load_* *ckpt* async_save *persistent_* finetune
      pretrained_checkpoint data_path *_data_path data_cache_path data_impl data_args_path split mock_data dataloader_*
      num_workers num_dataset_builder_threads mmap_* eod_mask_loss reset_position_ids create_attention_mask_in_dataloader
      tokenizer_* tiktoken_* *_tokenizer trust_remote_code distributed_timeout_* use_mcore_models enable_experimental
      manual_gc* check_* rerun_mode adlr_* *norm_epsilon apply_layernorm_1p rotary_* *rope_scaling* rope_type no_rope_freq
      yarn_* mscale* openai_gelu squared_relu glu_linear_offset activation_func_clamp_value fp8_margin fp8_interval
      fp8_amax_* te_rng_tracker mtp_loss_scaling_factor moe_*_coeff moe_router_load_balancing_type moe_router_score_function
      moe_router_pre_softmax moe_router_topk_scaling_factor moe_router_bias_update_rate moe_router_dtype
      moe_router_num_groups
      moe_input_jitter_eps moe_per_layer_logging moe_token_drop_policy *average_in_collective *gloo_process_groups
      cuda_graph_warmup_steps no_save_* no_load_*
