# slime's supervised training, which has no engines.
work: training
spelling: --{replace($name, '_', '-')}
defaults:
  $seq_len: = first(rollout_max_context_len, max_tokens_per_gpu)
  $micro_batch: = first(micro_batch_size, 1)
  $global_batch: = first(global_batch_size, rollout_batch_size)
  $samples_are: = 'filled' if use_dynamic_batch_size else 'joined'
  $pass_tokens: = max_tokens_per_gpu
  $steps: = num_rollout
  $epochs: = num_epoch
rules:
  - training.framework: megatron-core
  - use: slime-trainer
  - $dp: = place_job(nodes=actor_num_nodes, per_node=actor_num_gpus_per_node)
  - use: fine-tune
  - harmless: loss_type debug_train_only disable_compute_* colocate
