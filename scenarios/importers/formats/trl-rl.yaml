# TRL's trainers that generate: GRPO, RLOO, PPO, online DPO with its relatives, and self-distillation.
work: rl
beside:
  server: = like(launch.program, 'trl:vllm-serve*')
files:
  launch.config: accelerate
  accelerate_config: accelerate
  deepspeed: deepspeed
  accelerate.deepspeed_config_file: deepspeed
  accelerate.deepspeed_config.deepspeed_config_file: deepspeed
  fsdp_config: fsdp_config
rename:
  accelerate.deepspeed_config.*: accelerate.*
  accelerate.fsdp_config.*: fsdp_config.*
  accelerate.fsdp_*: fsdp_config.*
  fsdp_config.fsdp_*: fsdp_config.*
  accelerate_config: launch.config
defaults:
  $of_trl: true
  $ppo: = like(launch.program, 'ppo*') or has('num_ppo_epochs')
  $paired: = like(launch.program, '*online_dpo* nash_md* xpo*')
  $algorithm: = 'ppo' if $ppo else 'rloo' if like(launch.program, '*rloo*') else $grpo_variant
  $self_taught: = like(launch.program, 'sdft.py* sdpo.py*')
  $self_sampled: = like(launch.program, 'ssd.py*')
  $has_teacher: = $self_taught
  max_prompt_length: = 512 if $self_taught or $self_sampled else None
  num_generations: = 1 if $ppo or $self_sampled else 2 if $paired or $algorithm == 'rloo' else 8
  max_completion_length: >-
    = first(response_length, 53) if $ppo else first(max_new_tokens, 64) if $paired
    else 256 if $self_taught or $self_sampled else 512
  beta: = 0.05 if $ppo or $paired or $algorithm == 'rloo' else 0
  num_iterations: = first(num_ppo_epochs, 4) if $ppo else 1
  vllm_gpu_memory_utilization: 0.3
  vllm_max_model_len: = vllm_max_model_length
  vllm_importance_sampling_correction: = not ($ppo or $paired or $self_taught or $self_sampled)
  # Online DPO's batch counts prompts.
  $micro_batch: = per_device_train_batch_size * (2 if $paired else 1)
  $reward_model: = first(reward_model_path, reward_model_name_or_path)
  $sleeps: = vllm_enable_sleep_mode
rules:
  - use: {part: trl-model, role: rl.train}
  - use: online-trainer
  - if: = $self_taught
    about: rl.use_reference
    assume: The teacher is simulated as a reference, without the further context that it reads.
    harmless: teacher_* distillation_*
