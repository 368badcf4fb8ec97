takes: {role: training}
defaults:
  actor_num_nodes: 1
  actor_num_gpus_per_node: 8
  seq_length: 4096
  use_distributed_optimizer: true
  $bf16: = not fp16
  # Its own layer specs are described by the checkpoint, and not by flags.
  $shape_by_name: >-
    = known(hf_checkpoint) if not has('num_layers') or (has('spec') and known_model(known(hf_checkpoint)) != None) else None
rules:
  - use: launcher
  - use: {part: megatron-model, role: <role>}
  - use: {part: megatron-degrees, role: <role>, etp: key.<role>.tp}
  - use: {part: megatron-flags, role: <role>}
  - harmless: >-
      *_load *_key prompt_data apply_chat_template* rollout_shuffle rollout_temperature rollout_top_? rollout_stop*
      rollout_seed
      rm_type balance_data eps_clip* kl_loss_* entropy_coef use_tis *tis_* use_wandb rollout_function_path
      n_samples_per_eval_prompt
      loss_mask_type router_* *routing_replay sglang_*_parser sglang_watchdog_* sglang_router_* model_name critic_save
      normalize_advantages disable_*_normalization gamma lambd opd_kl_coef train_backend use_fault_tolerance
