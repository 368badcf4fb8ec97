# NeMo RL's GRPO, PPO and on-policy distillation, whose blocks have the same settings.
work: rl
spelling: = $name
rename:
  ppo.async_ppo.*: grpo.async_grpo.*
  ppo.*: grpo.*
  distillation.*: grpo.*
  policy.megatron_cfg.optimizer.*: policy.megatron_cfg.*
  policy.megatron_cfg.distributed_data_parallel_config.*: policy.megatron_cfg.*
  policy.generation.*: generation.*
  generation.vllm_kwargs.*: generation.vllm_cfg.*
  generation.vllm_cfg.precision: generation.vllm_cfg.dtype
guessed:
  grpo.num_prompts_per_step: 32
  grpo.num_generations_per_prompt: 16
  grpo.val_period: 10
  grpo.max_val_samples: 256
  loss_fn.reference_policy_kl_penalty: 0.01
  policy.train_global_batch_size: 512
  policy.train_micro_batch_size: 4
  policy.logprob_batch_size: 4
  policy.max_total_sequence_length: 512
  policy.sequence_packing.enabled: true
  cluster.num_nodes: 1
  cluster.gpus_per_node: 1
defaults:
  generation.backend: vllm
  generation.vllm_cfg.gpu_memory_utilization: 0.6
  generation.sglang_cfg.mem_fraction_static: 0.6
  generation.colocated.enabled: true
  $distils: = has('teacher.model_name')
  # The limit of a sequence includes its prompt.
  $total_limit: >-
    = min(policy.max_total_sequence_length,
    generation.sglang_cfg.context_length if generation.backend == 'sglang' else generation.vllm_cfg.max_model_len)
  $prompt_limit: = data.max_input_seq_length
  $response_limit: = generation.max_new_tokens
  $rl_steps: = grpo.max_num_steps
  $epochs: = first(grpo.max_num_epochs, 1)
  $validation_period: = grpo.val_period
  $validation_prompts: >-
    = None if written('grpo.max_val_samples') and not has('grpo.max_val_samples') else grpo.max_val_samples
  $validation_rollouts: = grpo.val_num_generations_per_prompt
  $rounds: = first(grpo.dynamic_sampling_max_gen_batches, 10) if grpo.use_dynamic_sampling else None
  $round_prompts: = max(1, key.rl.prompts_per_step * first(grpo.batch_multiplier, 1) // 1)
  $turns: = grpo.max_rollout_turns if grpo.max_rollout_turns < 1000 else None
  $skips_reference: = grpo.skip_reference_policy_logprobs_calculation
  # Generation takes GPUs of a lone node, and else whole nodes.
  $share: >-
    = 0 if generation.colocated.enabled else first(generation.colocated.resources.gpus_per_node, 0) if cluster.num_nodes == 1
    else first(generation.colocated.resources.num_nodes, 0) * cluster.gpus_per_node
  $rewards_by_model: >-
    = like([data.default.env_name, data.train.env_name, data.env_name], 'reward_model') or env.reward_model.enabled
  $reward_gpus: >-
    = first(env.reward_model.resources.num_nodes, 1) * first(env.reward_model.resources.gpus_per_node, 1) if
    $rewards_by_model else 0
  $forward_tokens: >-
    = first(policy.dynamic_batching.logprob_mb_tokens if $batching == 'dynamic' else
    policy.sequence_packing.logprob_mb_tokens,
    policy.logprob_batch_size * policy.max_total_sequence_length) // first(key.rl.train.cp, 1)
rules:
  - rl.framework: nemo-rl
  - use: {part: nemo-rl-policy, role: rl.train}
  - rl.algorithm: >-
      = 'ppo' if has('value.*') else 'dapo' if grpo.use_dynamic_sampling
      else 'reinforce++' if grpo.adv_estimator.name == 'reinforce_plus_plus' else 'cispo' if loss_fn.use_cispo
      else 'gspo' if loss_fn.sequence_level_importance_ratios else 'grpo'
    rl.use_reference: = $distils or (loss_fn.reference_policy_kl_penalty > 0 and not $skips_reference)
    rl.epochs: = grpo.ppo_epochs
  - if: = not key.rl.use_reference and not $skips_reference
    about: rl.use_reference
    assume: >-
      There is no KL penalty, so the reference is not run. If your release runs it anyway, add --set rl.use_reference=true.
  - if: = $distils
    rl.reference.model: = model(teacher.model_name)
    rl.old_log_probs: false
    rl.reference.tp: >-
      = teacher.megatron_cfg.tensor_model_parallel_size if teacher.megatron_cfg.enabled else
      teacher.dtensor_cfg.tensor_parallel_size
    rl.reference.cp: >-
      = teacher.megatron_cfg.context_parallel_size if teacher.megatron_cfg.enabled else
      teacher.dtensor_cfg.context_parallel_size
    rl.reference.pp: = teacher.megatron_cfg.pipeline_model_parallel_size if teacher.megatron_cfg.enabled else None
    rl.reference.ep: = teacher.megatron_cfg.expert_model_parallel_size if teacher.megatron_cfg.enabled else None
    harmless: teacher.* grpo.topk_logits_k
  - if: = has('value.model_name') and value.model_name != policy.model_name
    rl.critic.model: = model(value.model_name)
  - if: = has('value.*')
    about: rl.critic
    assume: The critic is laid out as the policy is.
    harmless: value.* value_loss_fn.*
  # A threshold on the error of log-probs needs them all the same.
  - if: = loss_fn.force_on_policy_ratio and grpo.seq_logprob_error_threshold == None
    rl.old_log_probs: false
    assume: >-
      The ratio is forced to 1, so the old log-probs are skipped. Before release 0.7 they are not: for those, add --set
      rl.old_log_probs=true.
  - rl.prompts_per_step: = grpo.num_prompts_per_step
    rl.rollouts_per_prompt: = grpo.num_generations_per_prompt
    rl.mini_batch: = max(1, min(policy.train_global_batch_size // key.rl.rollouts_per_prompt, key.rl.prompts_per_step))
  - if: = not given('rl.mini_batch') and policy.train_global_batch_size % key.rl.rollouts_per_prompt != 0
    unused:
      policy.train_global_batch_size: it is rounded to whole groups of rollouts
  - use: rl-lengths
  - use: {part: rl-run, period: grpo.val_period}
  - use: rl-turns

  - rl.mode: = 'async' if (grpo.async_grpo.enabled or has('async_rl.*')) and not generation.colocated.enabled else 'sync'
  - if: = key.rl.mode != 'async'
    moot: async_rl.* grpo.async_grpo.*
  - if: = key.rl.mode != 'async' and grpo.async_grpo.enabled and not given('rl.mode')
    unused:
      grpo.async_grpo.enabled: roles that share GPUs take turns here
  - if: = key.rl.mode == 'async' and grpo.async_grpo.enabled
    rl.staleness: = first(grpo.async_grpo.max_trajectory_age_steps, 1)
    rl.train_on: batch
    rl.partial_rollout: = grpo.async_grpo.in_flight_weight_updates == True
    rl.in_flight_updates: = not grpo.async_grpo.recompute_kv_cache_after_weight_updates if key.rl.partial_rollout else None
  - if: = key.rl.mode == 'async' and not grpo.async_grpo.enabled and has('async_rl.*')
    then:
      - use: nemo-rl-controller

  - if: = generation.backend == 'sglang'
    moot: generation.vllm_* generation.trtllm_* generation.mcore_*
    write:
      generation.sglang_cfg.tp_size: = key.rl.rollout.tp
    then:
      - use: {part: sglang-engine, p: generation.sglang_cfg., gpus: "first(generation.sglang_cfg.tp_size, 1)"}
  - if: = generation.backend == 'trtllm'
    rl.rollout.engine: trtllm
    rl.rollout.tp: = generation.trtllm_cfg.tensor_parallel_size
    rl.rollout.ep: = generation.trtllm_cfg.moe_expert_parallel_size
    # TensorRT-LLM's fraction is of what is free after its weights.
    rl.rollout.kv_free_share: >-
      = None if given('rl.rollout.gpu_mem_util')
      else first(generation.trtllm_kwargs.kv_cache_config.free_gpu_memory_fraction,
      generation.trtllm_cfg.gpu_memory_utilization, 0.6)
    rl.rollout.max_sequences: = generation.trtllm_cfg.max_batch_size
    rl.rollout.max_batched_tokens: = generation.trtllm_cfg.max_num_tokens
    moot: generation.vllm_* generation.sglang_* generation.mcore_*
    write:
      generation.trtllm_cfg.tensor_parallel_size: = key.rl.rollout.tp
    then:
      - use: {part: precision, key: rl.rollout.precision, setting: generation.trtllm_cfg.precision}
  - if: = generation.backend == 'vllm'
    rl.rollout.tp: = generation.vllm_cfg.tensor_parallel_size
    rl.rollout.pp: = generation.vllm_cfg.pipeline_parallel_size
    rl.rollout.ep: = generation.vllm_cfg.expert_parallel_size
    moot: generation.sglang_* generation.trtllm_* generation.mcore_*
    write:
      generation.vllm_cfg.tensor_parallel_size: = key.rl.rollout.tp
    then:
      - use: {part: vllm-engine, p: generation.vllm_cfg.}
  - if: = not like(generation.backend, 'vllm sglang trtllm')
    rl.rollout.tp: = key.rl.train.tp
    rl.rollout.ep: = key.rl.train.ep
    moot: generation.vllm_*
    unused:
      generation.backend: vLLM is simulated instead, with the trainer's degrees
  - if: = not generation.colocated.enabled and ($share == 0 or $share >= cluster.num_nodes * cluster.gpus_per_node)
    refuse:
      generation.colocated.enabled: >-
        generation is not colocated, so policy.generation.colocated.resources.{'gpus_per_node' if cluster.num_nodes == 1 else
        'num_nodes'}
        must give it some of the cluster, and leave some for training
  - if: = $rewards_by_model
    rl.reward_model.model: = model(env.reward_model.model_name)
    rl.reward_model.gpus: = $reward_gpus
  - $train_gpus: >-
      = place_roles(train=cluster.num_nodes * cluster.gpus_per_node - $share - $reward_gpus, rollout=$share,
      others=$reward_gpus,
      per_node=cluster.gpus_per_node)
  # Unless they are packed, sequences are padded to the longest of the whole batch, which is at or near the limit.
  - use:
      part: rl-pass
      sequences: policy.train_micro_batch_size
      tokens: $pass_tokens
      padding: ('cap' if $batching == None else None)
      forward: (policy.logprob_batch_size / policy.train_micro_batch_size if $batching == None else $forward_tokens / $pass_tokens)
  # The policy leaves the GPUs for colocated generation, and the reference's weights always wait on the host.
  - rl.idle_offload.parameters: = key.rl.placement == 'colocated'
    rl.idle_offload.optimizer: = key.rl.placement == 'colocated'
    rl.idle_offload.frozen: = True if key.rl.use_reference else None
    rl.reward.workers: = env.math.num_workers
    search: rl.rollout.tp
    unmodelled:
      validation happens only at its period here: grpo.val_at_start grpo.val_at_end
      only the prompts that are trained on are generated: grpo.batch_multiplier=1
      the turns and the tools' latency are unknown; see rl.agent: env.should_use_nemo_gym
      the engine is simulated without it: >-
        generation.vllm_cfg.use_deep_gemm generation.vllm_cfg.num_*_layers_in_bf16 policy.draft.enabled
        generation.sglang_cfg.pp_size=1
    harmless: >-
      env.* loss_fn.* grpo.normalize_rewards grpo.use_leave_one_out_baseline grpo.val_* grpo.overlong_filtering grpo.reward_*
      grpo.adv_estimator.* grpo.dynamic_sampling_* grpo.*_threshold policy.generation_batch_size generation.temperature
      generation.top_? generation.stop_* *.async_engine *metrics_logger* reward_penalties.* policy.draft.*
      grpo.advantage_clip_*
      grpo.*_advantage grpo.stop_at_* generation.val_* generation.refit_cfg.* generation.real_quant_* *.logprobs_mode
      *.use_tqdm
      *.reset_encoder_cache_* *.model_path *.random_seed *.skip_server_warmup *.sglang_*_config.* generation.colocated.*
