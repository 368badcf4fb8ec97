# RL on the Trainer of Transformers. Its batches count responses.
defaults:
  per_device_train_batch_size: = first($usual_micro_batch, 8)
  gradient_accumulation_steps: 1
  num_train_epochs: 3
  $micro_batch: = per_device_train_batch_size
  $one_round: = $micro_batch * $train_gpus / first(key.rl.train.tp, 1) / first(key.rl.train.cp, 1)
  $update_batch: = $one_round * gradient_accumulation_steps
  $round_batch: = $one_round * first(steps_per_generation, gradient_accumulation_steps)
  $steps_of_optimizer: = max_steps if max_steps > 0 else None
  $own_nodes: = first(num_machines, accelerate.num_machines if accelerate.num_machines > 1 else None)
  $own_gpus: = first(num_processes, None if has('launch.ranks') else accelerate.num_processes)
rules:
  - use: launcher
  - model: = model($model)
  - use: {part: transformers-trainer, role: rl.train}
  - use: online-rollouts
