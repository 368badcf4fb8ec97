# How axolotl loads and trains a model.
takes: {role: training}
defaults:
  micro_batch_size: 1
  gradient_accumulation_steps: = first(batch_size // micro_batch_size, 1)
  sequence_len: 512
  num_epochs: 1
  optimizer: adamw_torch_fused
  $model: = base_model
  $micro_batch: = micro_batch_size
  $epochs: = num_epochs
  $recompute: >-
    = like(gradient_checkpointing, 'true offload* unsloth') or fsdp_config.activation_checkpointing
  $optimizer: = optimizer
  $attention: = attn_implementation
  $compile: = like(torch_compile, 'true auto')
  $liger: = liger_rms_norm and liger_glu_activation
  $fused_loss: = liger_fused_linear_cross_entropy or first(cut_cross_entropy, like(items(plugins), '*cutcrossentropy*'))
  $dtype: = 'float32' if bf16 == False and not fp16 and not float16 else 'auto'
  $precision: = 'fp8' if fp8 else 'fp16' if (fp16 or float16) and bf16 != True else $loaded_as
  $lora_rank: = need(lora_r, 'lora_r') if adapter != None else None
  $lora_dropout: = lora_dropout
  # Experts are no Linear layers since Transformers 5.
  $lora_targets: >-
    = items(lora_target_modules) if not lora_target_linear
    else items('q_proj k_proj v_proj o_proj') if key.model.experts > 0 and not has('lora_target_parameters') else None
  $widens: = $fsdp and fsdp_version != 2
  $frozen_bits: = 4 if load_in_4bit or gptq else 8 if load_in_8bit else None
  $tp: = tensor_parallel_size
  $ring: = first(context_parallel_size, sequence_parallel_degree)
  $copies: = dp_replicate_size
  $own_nodes: = num_machines
  $own_gpus: >-
    = first(num_processes, ray_num_workers, None if has('launch.ranks') else accelerate.num_processes,
    dp_shard_size * first(dp_replicate_size, 1) * first($tp, 1) * first($ring, 1) * first(expert_parallel_size, 1))
rules:
  - if: = like(gradient_checkpointing, 'offload*') or like(activation_offloading, 'true legacy disk')
    <role>.offload.activations: 1
  - write:
      gradient_checkpointing: = key.<role>.recompute == 'full'
    unmodelled:
      this choice of kernel is not modelled: >-
        lora_*_kernel liger_rope liger_layer_norm flash_attn_* use_*kernels use_scattermoe use_sonicmoe fused_attn_kernel
        tiled_mlp flash_optimum
      quantisation during training is not simulated: qat.* use_onebitllms
      experts are sharded like the other layers here: expert_parallel_size=1
    harmless: >-
      model_type *_type strict val_set_size evals_per_epoch saves_per_epoch lora_model_dir special_tokens.* tokens*
      loss_watchdog_*
      early_stopping_* flash_attention sdp_attention xformers_attention flex_att* plugins fsdp_version train_on_inputs
      auto_resume_* mlflow_* comet_* trackio_* use_swanlab use_tensorboard lora_fan_in_fan_out gptq_* torchdistx_path
      bfloat16
      *sample_packing* max_packed_sequence_len skip_prepare_* experimental_skip_* bnb_config_kwargs.* rl_beta *_alpha
      eot_tokens image_* use_ray otel_* use_otel_*
