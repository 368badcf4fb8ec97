# OpenRLHF's DeepSpeed engine. Releases before 0.10 have flat names for its settings.
takes: {role: training}
defaults:
  ds.zero_stage: = first(zero_stage, 2)
  ds.param_dtype: = param_dtype
  ds.ring_attn_size: = ring_attn_size
  ds.tensor_parallel_size: = ds_tensor_parallel_size
  ds.packing_samples: = packing_samples
  ds.lora.rank: = lora_rank
  train.batch_size: = first(train_batch_size, 128)
  train.max_epochs: = max_epochs
  data.max_len: = max_len
  data.max_samples: = max_samples
rules:
  - use: launcher
  - model: = model(first(actor.model_name_or_path, model.model_name_or_path, pretrain))
    <role>.zero: = ds.zero_stage
    <role>.tp: = ds.tensor_parallel_size
    <role>.cp: = ds.ring_attn_size
    <role>.recompute: >-
      = 'full' if actor.gradient_checkpointing_enable or model.gradient_checkpointing_enable or gradient_checkpointing else
      'none'
    <role>.dp_overlap: = ds.overlap_comm or overlap_comm
    <role>.offload.optimizer: = 1 if ds.adam_offload or adam_offload else None
    <role>.attention: {by: "= first(ds.attn_implementation, attn_implementation)", eager: unfused, "*flash*3": flash3, else: null}
    <role>.fused_norm: = ds.use_liger_kernel or use_liger_kernel
    <role>.fused_activation: = key.<role>.fused_norm
    <role>.optimizer: = 'muon' if first(optim, actor.optim) == 'muon' else None
  - use: {part: precision, key: <role>.precision, setting: ds.param_dtype}
  - if: = ds.lora.rank > 0
    <role>.lora_rank: = ds.lora.rank
    <role>.lora_dropout: = first(ds.lora.dropout, lora_dropout)
    <role>.dtypes.frozen: = 'nf4' if ds.load_in_4bit or load_in_4bit else None
    then:
      - use: {part: lora-targets, role: <role>, targets: "first(items(ds.lora.target_modules), items(target_modules))"}
  - use: {part: allocator, role: <role>}
  - search: <role>.zero <role>.recompute=none,full
    write:
      ds.zero_stage: = None if has('pretrain') else key.<role>.zero
      zero_stage: = key.<role>.zero if has('pretrain') else None
      gradient_checkpointing: = True if has('pretrain') and key.<role>.recompute == 'full' else None
      model.gradient_checkpointing_enable: = True if has('model.*') and key.<role>.recompute == 'full' else None
      actor.gradient_checkpointing_enable: = True if has('actor.*') and key.<role>.recompute == 'full' else None
    unmodelled:
      ZeRO++ is not simulated: ds.zpg=1 zpg=1
      evaluation is not simulated: eval.steps=-1 eval_steps=-1
      give reliability.checkpoint instead: ckpt.save_steps=-1 save_steps=-1
    harmless: >-
      ckpt* *save* logger.* logging_steps eval* *lr* *learning_rate *_key *chat_template *dataset* prompt_data* *seed
      load_checkpoint
      use_wandb wandb_* use_tensorboard bf16 flash_attn *lora_alpha ds.lora.alpha *aux_loss_coef *beta max_norm
      *ring*_head_stride
      *adam.* *nll_loss_coef *label_smoothing
