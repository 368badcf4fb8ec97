# axolotl's GRPO, which is TRL's.
work: rl
files: {launch.config: accelerate, deepspeed: deepspeed}
rename:
  accelerate.deepspeed_config.*: accelerate.*
  fsdp_config.fsdp_*: fsdp_config.*
  trl.*: "*"
  vllm.*: vllm_*
defaults:
  per_device_train_batch_size: = micro_batch_size
  vllm_mode: server
  max_completion_length: 256
  $total_limit: = vllm_max_model_len
  $prompt_limit: = sequence_len
  $ahead: = async_prefetch
rules:
  - use: {part: axolotl-model, role: rl.train}
  - use: online-trainer
  - unmodelled:
      the feature network that scores responses is not simulated: ebft.feature_layers
    harmless: ebft.* rl
