# `swift rlhf` with GRPO or PPO.
work: rl
beside:
  server: = like(launch.program, 'swift:rollout*')
files: {launch.config: accelerate, deepspeed: deepspeed, fsdp: fsdp_file}
rename:
  accelerate.deepspeed_config.*: accelerate.*
  fsdp_file.*: "*"
  fsdp_config.fsdp_*: fsdp_config.*
defaults:
  $ppo: = rlhf_type == 'ppo'
  $algorithm: = 'ppo' if $ppo else $grpo_variant
  num_generations: = 1 if $ppo else 8
  num_iterations: = first(num_ppo_epochs, 4) if $ppo else 1
  max_completion_length: = first(response_length, 512)
  vllm_mode: = 'server' if has('vllm_server_*') else 'colocate'
rules:
  - use: {part: swift-trainer, role: rl.train}
  - use: swift-common
  - use: online-trainer
