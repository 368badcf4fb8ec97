# `megatron rlhf` of ms-swift with GRPO. Its batches count responses.
work: rl
beside:
  server: = like(launch.program, 'swift:rollout*')
rename: {train.*: "*", rollout.gpus: server.gpus, rollout.*: "*"}
defaults:
  use_vllm: true
  vllm_mode: = 'server' if has('vllm_server_*') or (has('server.gpus') and not has('colocate_groups')) else 'colocate'
  $own_gpus: = gpus
  $update_batch: = global_batch_size
  $round_batch: = global_batch_size * first(steps_per_generation, 1)
  $steps_of_optimizer: = train_iters
rules:
  - use: {part: swift-megatron, role: rl.train}
  - use: online-rollouts
  - harmless: use_ray colocate_groups offload_bridge
