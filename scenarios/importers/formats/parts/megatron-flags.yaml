# The defaults of Megatron-LM's command line, and its flags' other spellings.
defaults:
  tensor_model_parallel_size: = model_parallel_size
  sequence_parallel: false
  use_distributed_optimizer: false
  overlap_grad_reduce: false
  overlap_param_gather: false
  overlap_p2p_comm: = first(overlap_p2p_communication, not $fork)
  tp_comm_overlap: false
  overlap_moe_expert_parallel_comm: false
  gradient_accumulation_fusion: = not launch.dump
  moe_grouped_gemm: = $fork
  moe_token_dispatcher_type: = 'alltoall' if $fork else 'allgather'
  recompute_method: = activations_checkpoint_method
  recompute_num_layers: = first(checkpoint_num_layers, activations_checkpoint_num_layers)
  attention_backend: auto
  $off: null
  $<role>.recompute: = $recompute_flags
  $recompute_flags: >-
    = 'selective' if recompute_activations else 'full' if checkpoint_activations
    or (launch.dump and not written('recompute_granularity') and recompute_method != None) else first(recompute_granularity,
    'none')
  $bf16: = bf16 or like(params_dtype, '*bfloat16')
  $fp16: = fp16 or like(params_dtype, 'float16 torch.float16')
  $backend: {by: = attention_backend, auto: auto, flash: flash, fused: fused, unfused local: unfused}
  $flash: = $backend == 'auto' and (use_flash_attn or $second_flash)
  $second_flash: = use_flash_attn_v2 or use_flash_attn_triton or use_flash_attn_builder
  # In Megatron-DeepSpeed, the plain flag is short for the first version. A log has it on for any of them.
  $first_flash: = use_flash_attn_v1 or ($fork and use_flash_attn and not $second_flash)
  $transformer_engine: true
takes: {role: training}
rules:
  - <role>.precision: = 'bf16' if $bf16 else 'fp16' if $fp16 else 'fp32'
  - use: {part: megatron-trainer, role: <role>, interleaving: num_virtual_stages_per_pipeline_rank}
  - if: = key.<role>.precision == 'fp32'
    about: <role>.precision
    assume: The file has neither --bf16 nor --fp16, so Megatron trains in fp32.
  # With bf16, Megatron turns 32-bit gradients on unless told otherwise; a log shows the outcome.
  - <role>.fp32_grad_accum: >-
      = first(accumulate_allreduce_grads_in_fp32, not like(key.<role>.precision, 'fp16 fp32') and not like(main_grads_dtype,
      '*bf*'))
      and not grad_reduce_in_bf16 and not like(megatron_fsdp_main_grads_dtype, '*16')
    <role>.fp32_grad_reduce: >-
      = like(megatron_fsdp_grad_comm_dtype, '*32') or (key.<role>.fp32_grad_accum and not like(megatron_fsdp_grad_comm_dtype,
      '*16'))
  - <role>.attention: >-
      = 'flash1' if $first_flash
      else ('flash3' if flash_attention_version > 2 else 'flash2') if $backend == 'flash' or ($flash and not
      $transformer_engine)
      else 'cudnn' if $backend == 'fused' or ($backend == 'auto' and $transformer_engine) else 'unfused'
  - if: = not given('<role>.attention') and $flash and $transformer_engine
    unused:
      use_flash_attn: >-
        Transformer Engine ignores it and picks the kernel; for legacy layers, add --set <role>.attention=flash2
  - if: = key.<role>.attention == 'unfused'
    <role>.fused_softmax: = first(masked_softmax_fusion, True)
  - use: {part: allocator, role: <role>}
  - unmodelled:
      the batch is simulated at its full size: rampup_batch_size step_batch_size_schedule decrease_batch_size_if_needed
      attention is simulated over whole sequences: >-
        reset_attention_mask sft dataloader_inter_document_masking hybrid_context_parallel
      give reliability.checkpoint instead: save_interval
      the run is simulated to its end, as if it were resumed at once: exit_interval exit_duration_in_mins
      only training steps of the whole model are simulated: skip_train freeze_all_layers
  # Megatron derives these from other settings, so in a log they are not the user's choice.
  - if: = not launch.dump
    unmodelled:
      this choice of kernel is not modelled: >-
        bias_gelu_fusion=True rope_fusion=True apply_rope_fusion=True persist_layer_norm=True attention_softmax_in_fp32
        apply_query_key_layer_scaling
      this tuning of communication is not modelled: align_param_gather=True async_tensor_model_parallel_allreduce=True
      dropout is not modelled: attention_dropout hidden_dropout
    else:
      - harmless: "*"
