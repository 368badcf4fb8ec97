# `swift sft`, `pt` and offline `rlhf`.
work: training
files: {launch.config: accelerate, deepspeed: deepspeed, fsdp: fsdp_file}
rename:
  accelerate.deepspeed_config.*: accelerate.*
  accelerate.fsdp_config.*: fsdp_config.*
  fsdp_file.*: "*"
  fsdp_config.fsdp_*: fsdp_config.*
defaults:
  $usual_accumulation: = max(1, divide_up(16, per_device_train_batch_size * $dp * first(key.training.cp, 1)))
rules:
  - use: swift-trainer
  - use: swift-common
  - use: transformers-job
