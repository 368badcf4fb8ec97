# The trainer of NeMo RL: Megatron Core, or DTensor.
takes: {role: training, p: policy.}
defaults:
  <p>megatron_cfg.enabled: = like(launch.parents, '*megatron*')
  <p>megatron_cfg.sequence_parallel: false
  <p>megatron_cfg.fp8: = first(<p>megatron_cfg.fp8_cfg.fp8, 'e4m3') if <p>megatron_cfg.fp8_cfg.enabled else None
  $<role>.recompute: >-
    = first(<p>megatron_cfg.recompute_granularity, 'full') if <p>megatron_cfg.activation_checkpointing else 'none'
  $batching: = 'dynamic' if <p>dynamic_batching.enabled else 'packing' if <p>sequence_packing.enabled else None
  # Its budget of tokens is for a whole replica, and by default holds a micro-batch of longest sequences.
  $pass_tokens: >-
    = max(1, first(<p>dynamic_batching.train_mb_tokens if $batching == 'dynamic' else <p>sequence_packing.train_mb_tokens,
    <p>train_micro_batch_size * <p>max_total_sequence_length) // first(key.<role>.cp, 1)) if $batching != None else None
rules:
  - use: launcher
  - model: = model(<p>model_name)
  - use: {part: precision, key: <role>.precision, setting: <p>precision}
  - if: = <p>megatron_cfg.enabled
    <role>.framework: nemo-rl
    <role>.fp32_grad_reduce: = <p>megatron_cfg.grad_reduce_in_fp32
    <role>.fp32_grad_accum: = <p>megatron_cfg.grad_reduce_in_fp32
    <role>.lora_rank: = first(<p>megatron_cfg.peft.dim, 8) if <p>megatron_cfg.peft.enabled else None
    moot: <p>dtensor_cfg.* <p>optimizer* <p>megatron_cfg.fp8_cfg.* <p>megatron_cfg.peft.*
    write:
      <p>megatron_cfg.activation_checkpointing: = key.<role>.recompute != 'none'
    then:
      - use: {part: megatron-degrees, role: <role>, p: <p>megatron_cfg., etp: "1"}
      - use: {part: megatron-trainer, role: <role>, p: <p>megatron_cfg.}
    else:
      - <role>.framework: nemo-rl-dtensor
        <role>.tp: = <p>dtensor_cfg.tensor_parallel_size
        <role>.cp: = <p>dtensor_cfg.context_parallel_size
        <role>.ep: = <p>dtensor_cfg.expert_parallel_size
        <role>.sequence_parallel: = <p>dtensor_cfg.sequence_parallel and key.<role>.tp > 1
        <role>.recompute: = 'full' if <p>dtensor_cfg.activation_checkpointing else 'none'
        <role>.lora_rank: = first(<p>dtensor_cfg.lora_cfg.dim, 8) if <p>dtensor_cfg.lora_cfg.enabled else None
        moot: <p>megatron_cfg.* <p>dtensor_cfg.lora_cfg.*
        search: <role>.tp <role>.cp <role>.recompute=none,full
        write:
          <p>dtensor_cfg.tensor_parallel_size: = key.<role>.tp
          <p>dtensor_cfg.context_parallel_size: = key.<role>.cp
          <p>dtensor_cfg.activation_checkpointing: = key.<role>.recompute == 'full'
      - if: = <p>dtensor_cfg.cpu_offload
        <role>.offload.parameters: 1
        <role>.offload.optimizer: 1
  - if: = $batching == 'dynamic'
    about: ""
    assume: Dynamic batching is simulated as packing, without the little padding that it leaves.
  - unmodelled:
      give reliability.checkpoint instead: checkpointing.enabled
      it is not simulated: >-
        policy.logprob_chunk_size policy.offload_optimizer_for_logprob policy.fsdp_offload_enabled
        policy.activation_checkpointing_enabled policy.dtensor_cfg.custom_parallel_plan
        policy.dtensor_cfg.clear_cache_every_n_steps
        policy.megatron_cfg.defer_fp32_logits policy.megatron_cfg.apply_rope_fusion=true
        policy.optimizer.name=torch.optim.AdamW
        policy.megatron_cfg.use_fused_linear_logprobs policy.megatron_cfg.mtp_use_repeated_layer data_plane.enabled
    # They change what is learnt or where it is written, or they follow from settings that were used.
    harmless: >-
      logger.* checkpointing.* data.* policy.tokenizer* policy.max_grad_norm policy.optimizer* *scheduler*
      policy.sequence_packing.*
      policy.dynamic_batching.* policy.make_sequence_length_divisible_by *_cfg.enabled *_cfg._v2 *_cfg.converter_type
      *_cfg.*_dtype *_cfg.*moe_router* *.env_vars* data_plane.* *port_range_* *_cfg.checkpoint.* *_cfg.mtp_*
      *_cfg.fused_linear_*
      *.force_reconvert_from_hf *_logging *_cfg.bf16 *_cfg.fp16 *.seed cluster.segment_size
