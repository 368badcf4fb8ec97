# Megatron-LM: a command, a log, or the YAML of a recipe. Megatron-DeepSpeed is a fork with flags of its own.
work: training
spelling: --{replace($name, '_', '-')}
files: {deepspeed_config: deepspeed_config}
rename:
  MODEL_ARGS.*: "*"
  ENV_VARS.*: environ.*
  language_model.*: "*"
  model_parallel.*: "*"
defaults:
  $fork: >-
    = written('deepspeed deepspeed_config expert_interval moe_expert_parallel_size ds_sequence_parallel_size
    use_flash_attn_v1 use_flash_attn_v2 use_flash_attn_triton')
  $transformer_engine: = key.training.framework == 'megatron-core'
  expert_model_parallel_size: = moe_expert_parallel_size
  context_parallel_size: = ds_sequence_parallel_size
  # The stage that runs is in DeepSpeed's config, which a log prints. The flag is meant to repeat it.
  $stated_zero: = first(zero_optimization_stage, deepspeed_config.zero_optimization.stage)
  $zero_of_deepspeed: = max(first($stated_zero, zero_stage, 0), 1 if $bf16 else 0) if deepspeed else None
  optimizer_cpu_offload: = deepspeed_config.zero_optimization.offload_optimizer.device == 'cpu'
  # The fork accepts some kinds of recomputation, and then does none.
  $pipeline_engine: = deepspeed and first(pipeline_parallel, True) and not no_pipeline_parallel
  $no_selective: = $fork and $recompute_flags == 'selective' and ($first_flash or $second_flash)
  $no_full: >-
    = $pipeline_engine and $recompute_flags == 'full' and recompute_method != 'uniform' and not checkpoint_activations
  $training.recompute: = 'none' if $no_selective or $no_full else $recompute_flags
rules:
  - training.framework: >-
      = 'megatron-deepspeed' if deepspeed else 'megatron-lm' if use_legacy_models
      or first(transformer_impl, 'local' if launch.dump or $fork else None) == 'local' else 'megatron-core'
  - use: megatron-job
  - harmless: TEST_TYPE* METRICS* MODE* LAUNCHER BEFORE_SCRIPT AFTER_SCRIPT
  - if: = $fork
    then:
      - if: = ds_sequence_parallel_size > 1
        training.cp_mode: all-to-all
      - if: = enable_zbh1_pipeline and key.training.pp > 1
        training.schedule: zb-1p
      - if: = deepspeed and not given('training.zero')
        then:
          - if: = first($stated_zero, zero_stage, 0) == 0 and key.training.zero == 1
            about: training.zero
            assume: Without ZeRO, DeepSpeed's BF16 optimizer shards its state as stage 1 does.
          - if: = $stated_zero == None
            about: training.zero
            assume: >-
              DeepSpeed's config sets the stage of ZeRO, and is not read; {key.training.zero} is assumed. Give that config
              as a further file, or add --set training.zero=N.
      - if: = not given('training.recompute') and ($no_selective or $no_full)
        unused:
          recompute_activations: Megatron-DeepSpeed does not recompute FlashAttention
          recompute_granularity: >-
            = 'Megatron-DeepSpeed does not recompute FlashAttention' if $no_selective
            else "DeepSpeed's pipeline engine ignores it without --recompute-method uniform"
      - if: = deepspeed and first(transformer_impl, 'local') != 'local'
        unused:
          transformer_impl: the fork's own layers are simulated
      - unmodelled:
          it is not beside the script, so it is not read: deepspeed_config
          this part of the architecture is not modelled: num_experts_switch
          the teacher is not simulated: mos kd
          every sequence is simulated at its full length: random_ltd curriculum_learning data_efficiency_curriculum_learning
          only training steps of the whole model are simulated: inference ds_inference
          this saving of memory is not modelled: >-
            partition_activations checkpoint_in_cpu distribute_checkpointed_activations contigious_checkpointing
            scattered_embeddings split_transformers memory_centric_tiled_linear remote_device=none ds_sequence_parallel_fpdt*
            deepspeed_config.zero_optimization.offload_param.device
          this choice of number format is not modelled: embedding_weights_in_fp32
          this choice of kernel is not modelled: use_tutel cpu_torch_adam ds_fused_adam mem_efficient_ln=True
          this order of work is not modelled: synchronize_each_layer enable_zbh1_exact_semantics
          this tuning of communication is not modelled: DDP_impl=local force_ds_sequence_parallel
          tokens are neither dropped nor padded: moe_train_capacity_factor=1
        harmless: >-
          create_moe_param_group moe_eval_capacity_factor universal_checkpoint kill_switch_file repeated_dataloader
          deepspeed_activation_checkpointing deepspeed_config.*
