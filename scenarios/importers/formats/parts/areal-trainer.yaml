# An engine of AReaL. Its backend is a text such as `fsdp:d4p1t2` or `megatron:(attn:d4p2t2|ffn:d2p2e4)`.
takes: {role: training}
defaults:
  $backend: = first(actor.backend, capture(allocation_mode, '[+|](.*)$'), allocation_mode)
  $dims: = need(capture($backend, '([dptce][0-9][dptce0-9]*)'), 'a backend such as fsdp:d8')
  $expert_dims: = first(capture($backend, 'ffn:([dptce0-9]*)'), $dims)
  $degree_p: = first(capture($dims, 'p([0-9]+)'), 1)
  $degree_t: = first(capture($dims, 't([0-9]+)'), 1)
  $degree_c: = first(capture($dims, 'c([0-9]+)'), 1)
  $train_size: = first(capture($dims, 'd([0-9]+)'), 1) * $degree_p * $degree_t * $degree_c
  $megatron: = like($backend, 'megatron*') or ($degree_p > 1 and not like($backend, 'archon*'))
  actor.megatron.recompute_granularity: full
  $<role>.recompute: = actor.megatron.recompute_granularity if actor.gradient_checkpointing else 'none'
  actor.megatron.virtual_pipeline_model_parallel_size: = actor.megatron.virtual_pipeline_parallel_size
  actor.megatron.overlap_grad_reduce: = first(actor.megatron.ddp.overlap_grad_reduce, False)
  actor.megatron.overlap_param_gather: = first(actor.megatron.ddp.overlap_param_gather, False)
  actor.megatron.use_distributed_optimizer: = actor.megatron.ddp.use_distributed_optimizer
  actor.megatron.fp8_param_gather: = actor.megatron.ddp.fp8_param_gather
  actor.megatron.fp8: = first(actor.megatron.fp8_config.mode, 'e4m3') if has('actor.megatron.fp8_config.*') else None
rules:
  - use: launcher
  - model: = model(actor.path)
    <role>.framework: = 'megatron-core' if $megatron else 'areal'
    <role>.tp: = $degree_t
    <role>.pp: = $degree_p
    <role>.cp: = $degree_c
    <role>.ep: = capture($expert_dims, 'e([0-9]+)')
    <role>.lora_rank: = first(actor.lora_rank, 32) if actor.use_lora else None
  - use: {part: precision, key: <role>.precision, setting: actor.dtype}
  - if: = $megatron
    <role>.etp: = first(capture($backend, 'ffn:[dpce0-9]*t([0-9]+)'), 1) if key.model.experts > 0 else None
    then:
      - use: {part: megatron-trainer, role: <role>, p: actor.megatron.}
    else:
      - <role>.recompute: = 'full' if actor.gradient_checkpointing else 'none'
        search: <role>.recompute=none,full <role>.cp <role>.tp
      - if: = actor.fsdp.offload_params
        <role>.offload.parameters: 1
        <role>.offload.optimizer: 1
  - write:
      actor.gradient_checkpointing: = key.<role>.recompute != 'none'
      actor.backend: >-
        {capture($backend, '^([a-z]+):')}{':' if like($backend, '*:*') else
        ''}d{key.<role>.dp}p{key.<role>.pp}t{key.<role>.tp}c{key.<role>.cp}e{key.<role>.ep}
      actor.megatron.tensor_model_parallel_size: null
      actor.megatron.pipeline_model_parallel_size: null
      actor.megatron.context_parallel_size: null
      actor.megatron.expert_model_parallel_size: null
      actor.megatron.sequence_parallel: null
    unmodelled:
      shared prefixes are trained on apart here: actor.enable_tree_training
      this backend is simulated as FSDP: actor.archon.*
    harmless: >-
      *experiment_name *trial_name seed *tokenizer_path *fileroot cluster.* scheduler.* saver.* recover.* evaluator.*
      stats_logger.*
      perf_tracer.* valid_dataset.* train_dataset.* *.scheduling_spec* *.optimizer* *.init_from_scratch *.disable_dropout
      *.packing_algorithm *.lora_alpha *.target_modules *.peft_type *.mb_spec.granularity enable_offload launcher.*
