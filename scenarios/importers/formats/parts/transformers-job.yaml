# A fine-tune on the Trainer of Transformers.
takes: {micro_batch: per_device_train_batch_size}
defaults:
  per_device_train_batch_size: = first(capture(deepspeed.train_micro_batch_size_per_gpu, '^([0-9]+)$'), $usual_micro_batch)
  gradient_accumulation_steps: >-
    = first(capture(first(deepspeed.gradient_accumulation_steps, accelerate.gradient_accumulation_steps), '^([0-9]+)$'),
    $usual_accumulation)
  num_train_epochs: 3
  $usual_micro_batch: 8
  $usual_accumulation: 1
  $micro_batch: = per_device_train_batch_size
  $accumulation: = gradient_accumulation_steps
  $steps: = max_steps
  $epochs: = num_train_epochs
  $own_nodes: = first(num_machines, accelerate.num_machines if accelerate.num_machines > 1 else None)
  $own_gpus: = first(num_processes, None if has('launch.ranks') else accelerate.num_processes)
rules:
  - use: launcher
  - model: = model($model)
  - use: transformers-trainer
  - if: = $alone
    $dp: = place_job(gpus=1)
    about: cluster.pools.main.nodes
    assume: No launcher starts the job, so it has one GPU. Change that with --set cluster.pools.main.nodes=N.
    else:
      - $dp: = place_job(gpus=$gpus, nodes=$nodes, per_node=$per_node, replicas=$copies)
  - if: = $copies > 1 and key.training.zero > 0
    training.shard_size: = $dp * first(key.training.cp, 1) / $copies
  - use: fine-tune
  - if: = $free_micro_batch
    search: training.micro_batch
    write:
      <micro_batch>: = key.training.micro_batch / $per_sample
      gradient_accumulation_steps: = key.training.global_batch / key.training.micro_batch / key.training.dp
