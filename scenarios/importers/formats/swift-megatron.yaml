# `megatron sft`, `pt` and offline `rlhf` of ms-swift.
work: training
rename: {train.*: "*"}
defaults:
  $own_gpus: = gpus
  $global_batch: = global_batch_size
  $steps: = train_iters
  $epochs: = first(num_train_epochs, max_epochs)
rules:
  - use: swift-megatron
  - $dp: = place_job(gpus=$gpus, nodes=$nodes, per_node=$per_node)
  - use: fine-tune
  - if: = $free_micro_batch
    search: training.micro_batch
    write:
      micro_batch_size: = key.training.micro_batch / $per_sample
