# What each framework does unless a scenario says otherwise. A framework also inherits its base's constants.
frameworks:
  generic:
    about: Any other PyTorch code.
    defaults: {}
  megatron-lm:
    about: Megatron-LM before Transformer Engine, as in its papers of 2021 and 2022.
    defaults: {attention: unfused, fused_softmax: true, fused_norm: true, dp_overlap: false, pp_overlap: false,
               fp32_grad_update: true}
  megatron-deepspeed:
    base: megatron-lm
    about: Megatron-LM's layers on DeepSpeed's pipeline engine.
  megatron-core:
    about: Megatron Core with Transformer Engine.
    defaults: {zero: 1, sequence_parallel: true, attention: cudnn, fp32_grad_accum: true,
               fused_softmax: true, fused_norm: true, fused_activation: true, fused_grad_accum: true,
               tp_backward_overlap: true, fp32_grad_update: true, expert_kernel: grouped}
  nemo:
    base: megatron-core
    about: NVIDIA NeMo's performance recipes.
    defaults: {fp32_grad_accum: false, tp_overlap: true, fp32_grad_update: false, routing_skew: 0,
               dtypes: {gathered: fp8}}
  megatron-bridge:
    base: nemo
    about: NVIDIA Megatron Bridge's performance recipes.
    defaults: {dispatch: deepep, loss: in-place}
  nanotron:
    about: Hugging Face nanotron.
    defaults: {sequence_parallel: true, fp32_grad_accum: true, fused_norm: true, prefetch: false}
  pytorch-fsdp:
    about: PyTorch's FullyShardedDataParallel.
    defaults: {zero: 3, root_unit: true, gradient_buffer: false, dtypes: {weights: fp32, master: none}}
  composer-fsdp:
    base: pytorch-fsdp
    about: MosaicML Composer and LLM Foundry.
    defaults: {loss: in-place}
  torchtitan:
    base: pytorch-fsdp
    about: PyTorch torchtitan.
    defaults: {sequence_parallel: true, selective: per-op, fp32_grad_reduce: true, expert_kernel: grouped,
               expandable_segments: true, root_unit: false}
  nemo-automodel:
    base: pytorch-fsdp
    about: NVIDIA NeMo Automodel.
    defaults: {attention: cudnn, fused_norm: true, fused_activation: true, expert_kernel: grouped,
               dtypes: {weights: bf16, moments: bf16}}
  transformers:
    about: The Trainer of Hugging Face Transformers 5, which TRL, LLaMA-Factory, axolotl and ms-swift use.
    # `bf16: true` is autocast over 32-bit weights. PEFT and accelerate's FSDP widen what is trained to that, too.
    defaults: {root_unit: true, gradient_buffer: false, expert_kernel: grouped, dtypes: {weights: fp32, master: none}}
  deepspeed:
    base: transformers
    about: DeepSpeed's ZeRO, on Hugging Face models.
    defaults: {zero: 2, root_unit: false, gradient_buffer: true, fp32_grad_update: true, expert_kernel: loop,
               dtypes: {weights: bf16, master: fp32}}
  torchtune:
    about: PyTorch torchtune, whose recipes keep everything in 16 bits.
    defaults: {loss: chunked, recompute: full, gradient_buffer: false, dtypes: {master: none, moments: bf16}}

  # RL frameworks. `defaults` go to their trainer, and `rl` to the block of that name.
  verl:
    base: pytorch-fsdp
    about: verl, with FSDP.
    # Gathers are not prefetched, so each waits behind the last reduction. Logs show all their time exposed.
    defaults: {recompute: full, prefetch: false, dp_overlap: false, fp32_grad_reduce: true, cp_mode: all-to-all}
    rl: {train: {micro_batch_tokens: 16384}}
  verl-megatron:
    base: megatron-core
    about: verl's Megatron backend, for `rl.train.framework`.
    defaults: {etp: 1}
  nemo-rl:
    base: megatron-core
    about: NeMo RL, with Megatron Core.
    defaults: {etp: 1}
    rl: {weight_sync: multi-rail, in_flight_updates: true, reference_in_place: true}
  nemo-rl-dtensor:
    base: pytorch-fsdp
    about: NeMo RL's DTensor backend, for `rl.train.framework`.
  slime:
    base: megatron-core
    about: slime, with Megatron Core, and SGLang behind its router.
    defaults: {etp: 1}
    rl: {reference_in_place: true, dispatch: cache-aware, rollout: {engine: sglang}, train: {micro_batch: 1}}
  areal:
    base: pytorch-fsdp
    about: AReaL, with FSDP2 and SGLang. Its packed micro-batches are those of its examples.
    defaults: {recompute: full, fp32_grad_reduce: true, cp_mode: all-to-all}
    rl: {partial_rollout: true, dispatch: round-robin, rollout: {engine: sglang}, train: {micro_batch_tokens: 10240}}
  openrlhf:
    base: deepspeed
    about: OpenRLHF, with DeepSpeed and vLLM.
    defaults: {attention: flash2, dp_overlap: false}
    rl: {rollout: {prefix_caching: false}, train: {micro_batch: 4, padding: longest, forward_batch_factor: 2}}
  trl:
    base: transformers
    about: TRL's GRPO trainer, with vLLM.
    defaults: {recompute: full}
    rl: {use_reference: false, train: {micro_batch: 8, padding: longest}}
