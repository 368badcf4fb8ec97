# The defaults of ms-swift's Megatron form, which takes Megatron Core's settings with values.
takes: {role: training}
defaults:
  micro_batch_size: 1
  global_batch_size: 16
  recompute_granularity: selective
  sequence_parallel: false
  overlap_grad_reduce: false
  overlap_param_gather: false
  overlap_p2p_comm: true
  expert_tensor_parallel_size: 1
  moe_grouped_gemm: true
  padding_free: true
  $usual_tuner: full
  $no_recompute: none
  $micro_batch: = micro_batch_size
rules:
  - use: launcher
  - use: swift-common
  - model: = model($model)
    <role>.framework: megatron-core
    <role>.precision: = 'fp16' if fp16 or like(torch_dtype, 'float16') else None
    <role>.attention: {by: "= first(attention_backend, 'flash')", flash*: flash2, fused auto: cudnn, unfused local: unfused}
  - use: {part: megatron-degrees, role: <role>}
  - use: {part: megatron-trainer, role: <role>}
  - if: = $lora_rank > 0
    <role>.lora_rank: = $lora_rank
    <role>.lora_dropout: = $lora_dropout
    then:
      - use: {part: lora-targets, role: <role>, targets: $lora_targets}
  - use: {part: allocator, role: <role>}
  - unmodelled:
      samples are drawn at random here: group_by_length
    harmless: "*dataset* output_dir bf16 lora_alpha report_to max_epochs loss_type beta *temperature top_? *template*"
