# How the Trainer of Transformers holds and updates a model: DeepSpeed, FSDP, types, adapters and kernels. A stack gives
# the terms in which it differs.
takes: {role: training}
defaults:
  gradient_checkpointing: false
  optim: adamw_torch_fused
  $recompute: = gradient_checkpointing or fsdp_config.activation_checkpointing
  $optimizer: = optim
  $attention: = attn_implementation
  $liger: = use_liger_kernel
  $fused_loss: = $liger
  $compile: = torch_compile
  $autocast: >-
    = first(accelerate.mixed_precision, 'bf16' if deepspeed.bf16.enabled == True else 'fp16' if deepspeed.fp16.enabled ==
    True else None)
  $precision: >-
    = 'bf16' if bf16 else 'fp16' if fp16 else $autocast if like($autocast, 'bf16 fp16 fp8') else $loaded_as
  $loaded_as: {by: = $dtype, "*float32 fp32": fp32, "*bfloat16 bf16 auto": bf16, "*float16 fp16": fp16}
  # Whether weights that are loaded in 16 bits are trained so.
  $pure: = $loaded_as != 'fp32'
  $widens: = $fsdp
  $experts: = experts_implementation
  $lora_rank: null
  $lora_dropout: null
  $lora_targets: null
  $frozen_bits: null
  $tp: = first(deepspeed.tensor_parallel.autotp_size, accelerate.parallelism_config.parallelism_config_tp_size)
  $ring: = accelerate.parallelism_config.parallelism_config_cp_size
  $ulysses: = accelerate.parallelism_config.parallelism_config_sp_size
  $copies: = accelerate.parallelism_config.parallelism_config_dp_replicate_size

  $deepspeed: = has('deepspeed deepspeed.*') or accelerate.use_deepspeed or accelerate.distributed_type == 'DEEPSPEED'
  $deepspeed_name: = model_name(first(deepspeed, accelerate.deepspeed_config_file, launch.config))
  $stated_stage: = first(deepspeed.zero_optimization.stage, accelerate.zero_stage, 0 if has('deepspeed.*') else None)
  $named_stage: = capture($deepspeed_name, '[^a-z]?[zs][a-z]*[-_]?([0-3])')
  $offloads_by_name: = $stated_stage == None and like($deepspeed_name, '*offload*')
  $optimizer_on:
    by: = first(deepspeed.zero_optimization.offload_optimizer.device, accelerate.offload_optimizer_device)
    cpu: cpu
    nvme: nvme
    none: null
  $parameters_on:
    by: = first(deepspeed.zero_optimization.offload_param.device, accelerate.offload_param_device)
    cpu: cpu
    nvme: nvme
    none: null
  $fsdp_words: = None if fsdp == False else items(fsdp)
  $fsdp: >-
    = len($fsdp_words) > 0 or has('fsdp_config.*') or accelerate.use_fsdp or accelerate.distributed_type == 'FSDP'
    or ($accelerate_is_missing and like($deepspeed_name, '*fsdp*'))
  $sharding: = first(fsdp_config.sharding_strategy, fsdp_config.reshard_after_forward, $fsdp_words)
  $accelerate_is_missing: = has('launch.config') and not has('accelerate.distributed_type')
rules:
  - if: = $deepspeed or ($accelerate_is_missing and like($deepspeed_name, '*zero* *deepspeed* ds[-_]*'))
    <role>.framework: deepspeed
    <role>.zero: = need(first($stated_stage, $named_stage), "DeepSpeed's config, so the stage of ZeRO is unknown")
    <role>.dp_overlap: = first(deepspeed.zero_optimization.overlap_comm, key.<role>.zero == 3 and $stated_stage != None)
    then:
      - if: = $stated_stage != None
        search: <role>.zero <role>.offload=optimizer,parameters
      - if: = has('deepspeed.*')
        write:
          deepspeed.zero_optimization.stage: = key.<role>.zero
          deepspeed.zero_optimization.offload_optimizer.device: = 'cpu' if key.<role>.offload.optimizer > 0 else 'none'
          deepspeed.zero_optimization.offload_param.device: = 'cpu' if key.<role>.offload.parameters > 0 else 'none'
        else:
          - write:
              accelerate.zero_stage: = None if $preset else key.<role>.zero
              accelerate.offload_optimizer_device: >-
                = None if $preset else 'cpu' if key.<role>.offload.optimizer > 0 else 'none'
              accelerate.offload_param_device: = None if $preset else 'cpu' if key.<role>.offload.parameters > 0 else 'none'
      - if: = $preset and not $offloads_by_name
        search: <role>.zero
        write:
          deepspeed: zero{key.<role>.zero}
      - if: = $stated_stage == None and not $preset
        about: <role>.zero
        assume: >-
          The config {$deepspeed_name} is not there, so by its name it is taken for stage {key.<role>.zero} of ZeRO. Give it
          as
          a further file.
      - if: = like($optimizer_on, 'cpu nvme') or $offloads_by_name or deepspeed.zero_optimization.cpu_offload
        <role>.offload.optimizer: = first(deepspeed.zero_optimization.offload_optimizer.ratio, 1)
      - if: = key.<role>.zero == 3 and (like($parameters_on, 'cpu nvme') or $offloads_by_name)
        <role>.offload.parameters: 1
      - if: = $optimizer_on == 'nvme' or $parameters_on == 'nvme'
        about: <role>.offload.to
        assume: >-
          What DeepSpeed keeps on NVMe is kept in the host's memory here. Add --set <role>.offload.to=nvme, and give the
          drives in cluster.pools.main.host.
    else:
      - <role>.framework: transformers
      - if: = $fsdp
        <role>.zero:
          by: = $sharding
          no_shard 3: 0
          shard_grad_op *zero2 2 5 false: 2
          else: 3
        <role>.shard_size: = 'node' if like($sharding, '*hybrid* 4 5') else None
        then:
          - if: >-
              = key.<role>.zero == 3 and (fsdp_config.offload_params or fsdp_config.cpu_offload or like($fsdp_words,
              'offload'))
            <role>.offload.parameters: 1
            <role>.offload.optimizer: 1
      - if: = $accelerate_is_missing
        unused:
          launch.config: it is not beside the script, so it is not read
  - <role>.expert_kernel: = None if not key.model.experts > 0 else 'loop' if $experts == 'eager' else 'grouped'
    <role>.tp: = $tp
    <role>.cp: = max($ring, $ulysses)
    <role>.cp_mode: = 'all-to-all' if $ulysses > 1 else 'ring' if $ring > 1 else None
    <role>.precision: = $precision
    <role>.recompute: = 'full' if $recompute else 'none'
    <role>.attention: {by: = $attention, eager disabled: unfused, "*flash*3 fa3": flash3, else: null}
    <role>.compile: = $compile
    <role>.loss: = 'fused' if $fused_loss else None
    <role>.fused_norm: = $liger
    <role>.fused_activation: = $liger
    search: <role>.recompute=none,full
  - if: = $lora_rank > 0
    <role>.lora_rank: = $lora_rank
    <role>.lora_dropout: = $lora_dropout
    <role>.dtypes.frozen: >-
      = 'nf4' if $frozen_bits <= 4 else 'int8' if $frozen_bits == 8
      else 'fp32' if $loaded_as == 'fp32' and key.<role>.framework != 'deepspeed' else None
    then:
      - use: {part: lora-targets, role: <role>, targets: $lora_targets}
      - if: = $frozen_bits == None and like($model, '*[-_]awq* *gptq* *4bit* *[-_]int4* *[-_]nf4* *fp4* *aqlm*')
        <role>.dtypes.frozen: nf4
        assume: By its name, the checkpoint is taken to have 4 bits. Change that with --set <role>.dtypes.frozen=bf16.
    else:
      # PEFT and accelerate's FSDP widen what is trained to 32 bits, and DeepSpeed keeps its own copy.
      - if: = $pure and key.<role>.framework != 'deepspeed' and not $widens
        <role>.dtypes.weights: = 'fp16' if $loaded_as == 'fp16' else 'bf16'
        <role>.dtypes.moments: = key.<role>.dtypes.weights
  - <role>.dtypes.moments: = 'int8' if like($optimizer, '*8bit* *4bit*') else 'fp8' if like($optimizer, '*fp8*') else None
    <role>.fused_optimizer: >-
      = False if like($optimizer, 'adamw_torch adamw_hf') and key.<role>.framework != 'deepspeed' else None
    <role>.optimizer: = 'muon' if like($optimizer, 'muon*') else None
  - if: = not like($optimizer, 'adam* paged_adam* ao_adam* muon*') or like($optimizer, '*4bit*')
    unused:
      optim: simulated as Adam, of 8 bits at the least
      optimizer: simulated as Adam, of 8 bits at the least
  - use: {part: allocator, role: <role>}
  - unmodelled:
      ZeRO++ and MiCS are not simulated: >-
        deepspeed.zero_optimization.zero_hpz_partition_size=1 deepspeed.zero_optimization.zero_quantized_*
        deepspeed.zero_optimization.mics_shard_size=-1
      DeepSpeed's buffers have their usual sizes here: >-
        deepspeed.zero_optimization.stage3_max_*=1e9 deepspeed.zero_optimization.sub_group_size=1e9
        deepspeed.zero_optimization.allgather_bucket_size=5e8
      samples are drawn at random here: group_by_length
      evaluation is not simulated: eval_strategy=no evaluation_strategy=no do_eval
      give reliability.checkpoint instead: save_steps
      this choice of kernel is not modelled: deepspeed.compile.* neftune_noise_alpha use_dora
      only the layers' matrices get adapters here: "*modules_to_save lora_target_parameters target_parameters additional_target"
    harmless: >-
      learning_rate lr_* *warmup* weight_decay adam_* max_grad_norm seed data_seed *output_dir logging_* log_* report_to
      run_name
      save_* eval_* evaluation_* per_device_eval_* metric_for_* greater_is_better load_best_* *dataset* dataloader_*
      *_workers
      *num_proc ddp_* do_train do_eval resume_* push_to_hub hub_* *trust_remote_code *revision* *cache* *tokenizer* *_token
      *_tokens
      *template* remove_unused_columns label_* tf32 *_file data_path lora_alpha lora_bias lora_task_type use_rslora
      bnb_4bit_* use_bnb_* gradient_checkpointing_kwargs* wandb* swanlab* *shuffle* *aux_loss_coef low_cpu_mem_usage debug
      deepspeed.* accelerate.* fsdp_config.* beta loss_type *temperature top_? num_processes num_machines
