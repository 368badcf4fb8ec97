# A run of pre-training, by the names of Megatron-LM's flags.
defaults:
  micro_batch_size: = batch_size
  $own_gpus: = world_size
rules:
  - use: launcher
  - training.seq_len: = need(seq_length, '--seq-length')
    training.micro_batch: = need(micro_batch_size, '--micro-batch-size')
  - use: megatron-model
  - use: megatron-degrees
  - if: = $fork and key.model.experts > 0 and not enable_expert_tensor_parallelism
    training.etp: 1
  - $dp: = place_job(gpus=$gpus, nodes=$nodes, per_node=$per_node)
  - training.global_batch: >-
      = first(global_batch_size, capture(items(step_batch_size_schedule), ':([0-9]+)$'), key.training.micro_batch * $dp)
  # The run ends at the first limit that it meets.
  - training.tokens: >-
      = min(known(train_tokens if train_tokens > 0 else None), key.training.seq_len * known(train_samples if train_samples >
      0 else None),
      key.training.seq_len * key.training.global_batch * known(train_iters if train_iters > 0 else None))
  - use: megatron-flags
  - if: = num_distributed_optimizer_instances > 1 and key.training.zero > 0
    training.shard_size: = $dp * key.training.cp / num_distributed_optimizer_instances
  - unmodelled:
      evaluation is not simulated: eval_interval
    search: training.micro_batch
    write:
      micro_batch_size: = key.training.micro_batch
