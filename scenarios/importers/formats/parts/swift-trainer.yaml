# ms-swift on the Trainer of Transformers.
takes: {role: training}
defaults:
  gradient_checkpointing: true
  fp16: = like(torch_dtype, 'float16')
  $usual_tuner: lora
  $usual_micro_batch: 1
  $dtype: = first(torch_dtype, 'auto')
  $attention: = attn_impl
  $experts: = experts_impl
  $optimizer: = 'muon' if like(optimizer, 'muon*') else optim
  $frozen_bits: = quant_bits
  $tp: = deepspeed_autotp_size
  $ulysses: = sequence_parallel_size
  $preset: = like(deepspeed, 'zero[0-3] zero[23]_offload')
  # Without NPROC_PER_NODE there is one process, which spreads the layers over the GPUs that it sees.
  $alone: = has('launch.program') and not has('environ.NPROC_PER_NODE launch.launcher launch.per_node')
rules:
  - if: = $alone and $visible > 1
    unused:
      environ.CUDA_VISIBLE_DEVICES: one process spreads the layers over these GPUs; here it has one, so memory is overstated
  - search: <role>.loss
    write:
      gradient_checkpointing: = key.<role>.recompute == 'full'
      use_liger_kernel: = key.<role>.loss == 'fused'
    harmless: quant_method
