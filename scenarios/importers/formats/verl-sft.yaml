# verl's supervised trainers: the one on its engines, and the earlier one on FSDP.
work: training
spelling: = $name
rename:
  engine.override_transformer_config.*: engine.*
  optim.override_optimizer_config.*: engine.*
defaults:
  engine.overlap_grad_reduce: = first(engine.override_ddp_config.overlap_grad_reduce, False)
  engine.overlap_param_gather: = first(engine.override_ddp_config.overlap_param_gather, False)
  $earlier: = has('model.partial_pretrain') or like(launch.program, '*fsdp_sft_trainer*')
  $seq_len: = first(data.max_length, 1024)
  $micro_batch: >-
    = first(data.micro_batch_size_per_gpu, max(1, data.micro_batch_size // $dp) if has('data.micro_batch_size') else 4)
  $global_batch: = first(data.train_batch_size, 256)
  $samples_are: >-
    = ('joined' if use_remove_padding else 'limit') if $earlier else 'filled' if first(data.use_dynamic_bsz, True) else
    'joined'
  $pass_tokens: = first(data.max_token_len_per_gpu, 8192)
  $steps: = trainer.total_training_steps
  $epochs: = first(trainer.total_epochs, 4)
  $most_samples: = data.train_max_samples if data.train_max_samples > 0 else None
  $own_nodes: = trainer.nnodes
  $own_per_node: = trainer.n_gpus_per_node
rules:
  - use: launcher
  - model: = model(first(model.path, model.partial_pretrain))
    training.lora_rank: = first(model.lora_rank, model.lora.rank)
  - if: = engine == 'megatron'
    training.framework: verl-megatron
    then:
      - use: {part: megatron-degrees, p: engine., etp: key.training.tp}
      - use: {part: megatron-trainer, p: engine.}
    else:
      - training.framework: verl
        training.cp: = first(engine.ulysses_sequence_parallel_size, ulysses_sequence_parallel_size)
        training.recompute: = 'full' if first(model.enable_gradient_checkpointing, True) else 'none'
        training.fused_norm: = model.use_liger
        training.fused_activation: = model.use_liger
        training.shard_size: = engine.fsdp_size if engine.fsdp_size > 0 else None
        search: training.recompute=none,full
        write:
          model.enable_gradient_checkpointing: = key.training.recompute == 'full'
      - if: = not like(first(engine, 'fsdp'), 'fsdp*')
        unused:
          engine: FSDP is simulated instead
  - $dp: = place_job(gpus=$gpus, nodes=$nodes, per_node=$per_node)
  - use: fine-tune
  - harmless: >-
      data.* optim optim.* trainer.* checkpoint.* model.lora_alpha model.use_remove_padding *trust_remote_code *mbridge
      *strategy
