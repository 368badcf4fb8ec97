# How a role of verl is trained.
defaults:
  # Megatron recomputes only if it is given a granularity, which `enable_gradient_checkpointing` does not do.
  <worker>megatron.recompute_granularity: >-
    = first(<model>gradient_checkpointing_kwargs.activations_checkpoint_granularity if <model>enable_gradient_checkpointing
    else None, 'none')
  <worker>megatron.recompute_method: = <model>gradient_checkpointing_kwargs.activations_checkpoint_method
  <worker>megatron.recompute_num_layers: = <model>gradient_checkpointing_kwargs.activations_checkpoint_num_layers
  <worker>megatron.overlap_grad_reduce: = first(<worker>megatron.override_ddp_config.overlap_grad_reduce, False)
  <worker>megatron.overlap_param_gather: = first(<worker>megatron.override_ddp_config.overlap_param_gather, False)
  # FSDP1 ignores these.
  $<role>.on_host: = $fsdp2 and <fsdp>offload_policy
rules:
  - if: = $megatron
    then:
      - use: {part: megatron-trainer, role: <role>, p: <worker>megatron.}
      - if: = <model>enable_gradient_checkpointing and key.<role>.recompute == 'none'
        unused:
          <model>enable_gradient_checkpointing: >-
            without a recompute_granularity Megatron recomputes nothing; if your run did, add --set <role>.recompute=full
    else:
      - <role>.recompute: = 'full' if first(<model>enable_gradient_checkpointing, True) else 'none'
        <role>.zero: = 2 if $fsdp2 and <fsdp>reshard_after_forward == False and not $<role>.on_host else 3
        <role>.offload.activations: = 1 if <model>enable_activation_offload else 0
        <role>.offload.parameters: = 1 if $<role>.on_host else 0
        <role>.offload.optimizer: = 1 if $<role>.on_host else 0
