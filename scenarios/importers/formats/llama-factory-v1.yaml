# The configs of LLaMA-Factory's v1 trainer.
work: training
files: {dist_config.config_file: deepspeed}
defaults:
  micro_batch_size: 1
  cutoff_len: 2048
  bf16: true
  deepspeed: = dist_config.config_file
  $deepspeed: = dist_config.name == 'deepspeed'
  $fsdp: = like(dist_config.name, 'fsdp*')
  $model: = model
  $seq_len: = cutoff_len
  $micro_batch: = micro_batch_size
  $global_batch: = global_batch_size
  $recompute: = first(enable_activation_checkpointing, True)
  $attention: = flash_attn
  $liger: = like(items(kernel_config.name), 'liger*')
  $dtype: = 'float32' if not bf16 and $fsdp else 'auto'
  $pure: false
  $optimizer: = first(optim_config.name, 'adamw')
  $ulysses: = first(cp_size, dist_config.cp_size)
  $copies: = mp_replicate_size
  $lora_rank: = first(peft_config.r, 8) if peft_config.name == 'lora' else None
  $lora_dropout: = peft_config.lora_dropout
  $lora_targets: = items(peft_config.target_modules)
  $frozen_bits: = quant_config.quantization_bit
  $trains_part: = peft_config.name == 'freeze'
  $per_sample: = 2 if has('pref_*') else 1
  $method: = 'dpo' if has('pref_*') and not like(pref_loss, 'orpo simpo') else 'next-token'
  $samples_are: {by: = batching_strategy, padding_free: joined, dynamic*: filled, else: padded}
  $pass_tokens: = micro_batch_size * cutoff_len / first($ulysses, 1)
rules:
  - use: {part: transformers-job, micro_batch: micro_batch_size}
  - write:
      enable_activation_checkpointing: = key.training.recompute == 'full'
    harmless: >-
      model_class sample_backend max_new_tokens init_config.* optim_config.* peft_config.* dist_config.dcp_path pref_*
      cp_mode
