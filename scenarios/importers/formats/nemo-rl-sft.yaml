# NeMo RL's supervised, DPO and reward training. The batches of the last two count pairs.
work: training
spelling: = $name
rename:
  policy.megatron_cfg.optimizer.*: policy.megatron_cfg.*
  policy.megatron_cfg.distributed_data_parallel_config.*: policy.megatron_cfg.*
guessed:
  policy.train_global_batch_size: = 128 if $per_sample == 2 else 32
  policy.train_micro_batch_size: = 2 if $method == 'dpo' else 1
  policy.max_total_sequence_length: 1024
  cluster.num_nodes: 1
  cluster.gpus_per_node: 1
defaults:
  $method: = 'dpo' if has('dpo.*') or like(launch.parents, 'dpo*') else 'next-token'
  $head: = has('rm.*') or like(launch.parents, 'rm*')
  $per_sample: = 2 if $method == 'dpo' or $head else 1
  $seq_len: = policy.max_total_sequence_length
  $micro_batch: = policy.train_micro_batch_size
  $global_batch: = policy.train_global_batch_size
  $samples_are: = 'padded' if $batching == None else 'filled'
  $limit: = first(sft.max_num_steps, dpo.max_num_steps, rm.max_num_steps)
  $steps: = $limit if $limit < 1e6 else None
  $epochs: = first(sft.max_num_epochs, dpo.max_num_epochs, rm.max_num_epochs, 1)
rules:
  - use: nemo-rl-policy
  - $dp: = place_job(nodes=cluster.num_nodes, per_node=cluster.gpus_per_node)
  - use: fine-tune
  - if: = $free_micro_batch
    search: training.micro_batch
    write:
      policy.train_micro_batch_size: = key.training.micro_batch / $per_sample
  - unmodelled:
      validation is not simulated: sft.val_period dpo.val_period rm.val_period
    harmless: sft.* dpo.* rm.* policy.reward_model_cfg.*
