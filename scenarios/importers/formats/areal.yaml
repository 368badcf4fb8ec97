# AReaL's RL. Its batch counts prompts, and each backend names its GPUs.
work: rl
spelling: = $name
defaults:
  gconfig.n_samples: 1
  gconfig.max_new_tokens: 16384
  gconfig.max_tokens: 32768
  train_dataset.batch_size: 1
  actor.ppo_n_minibatches: 4
  actor.kl_ctl: 0.1
  rollout.max_head_offpolicyness: 0
  sglang.mem_fraction_static: 0.9
  sglang.disable_radix_cache: true
  vllm.gpu_memory_utilization: 0.9
  vllm.max_num_seqs: 256
  vllm.enable_prefix_caching: = not first(vllm.no_enable_prefix_caching, True)
  $engine: = need(first(rollout.backend, capture(allocation_mode, '^([^+|]*)')), 'rollout.backend')
  $engine_t: = first(capture($engine, '[0-9:.]t([0-9]+)'), 1)
  $engine_p: = first(capture($engine, '[0-9:.]p([0-9]+)'), 1)
  $engines: = first(capture($engine, '[0-9:.]d([0-9]+)'), 1)
  $colocated: >-
    = rollout.scheduling_strategy.type == 'colocation' or (like(allocation_mode, '*|*') and not like(allocation_mode, '*+*'))
  $prompt_limit: = train_dataset.max_length
  $response_limit: = gconfig.max_new_tokens * first($turns, 1)
  $total_limit: = first(tir.max_length, gconfig.max_tokens)
  $teacher: = first(teacher.rollout.backend, teacher.train.backend, teacher.backend) if has('teacher.*path') else None
  $teacher_t: = first(capture($teacher, '[0-9:.]t([0-9]+)'), 1)
  $teacher_p: = first(capture($teacher, '[0-9:.]p([0-9]+)'), 1)
  $teacher_gpus: = first(capture($teacher, '[0-9:.]d([0-9]+)'), 1) * $teacher_t * $teacher_p if $teacher != None else None
  teacher.path: = first(teacher.train.path, teacher.rollout.path)
  $rl_steps: = total_train_steps
  $epochs: = first(total_train_epochs, 1)
  $validation_period: = evaluator.freq_steps
  $turns: = first(max_turns, agent_run_args.max_turns, econfig.max_steps, tir.max_turns)
rules:
  - rl.framework: areal
  - use: {part: areal-trainer, role: rl.train}
  - rl.algorithm: = 'ppo' if has('critic.path') else 'gspo' if actor.importance_sampling_level == 'sequence' else 'grpo'
    rl.use_reference: = teacher.path != None or (actor.kl_ctl > 0 and has('ref.*'))
    rl.old_log_probs: >-
      = not like(actor.prox_logp_method, 'loglinear reuse_*') if actor.use_decoupled_loss else actor.recompute_logprob ==
      True
    rl.prompts_per_step: = train_dataset.batch_size
    rl.rollouts_per_prompt: = gconfig.n_samples
    rl.mini_batch: = max(1, key.rl.prompts_per_step // actor.ppo_n_minibatches)
    rl.mode: = 'async' if rollout.max_head_offpolicyness > 0 and not $colocated else 'sync'
  - if: = key.rl.mode == 'async'
    rl.staleness: = min(rollout.max_head_offpolicyness, 1024)
    rl.train_on: batch
    else:
      - rl.partial_rollout: false
  - if: = teacher.path != None
    rl.reference.model: = model(teacher.path)
    rl.reference.gpus: = $teacher_gpus
    rl.reference.tp: = $teacher_t
    rl.reference.pp: = $teacher_p
  - if: = key.rl.algorithm == 'ppo'
    rl.critic.recompute: = 'full' if critic.gradient_checkpointing else 'none'
  - if: = has('critic.path') and critic.path != actor.path
    rl.critic.model: = model(critic.path)
  - use: rl-lengths
  - use: {part: rl-run, period: evaluator.freq_steps}
  - use: rl-turns
  - if: = like($engine, 'vllm*')
    rl.rollout.tp: = $engine_t
    moot: sglang.*
    then:
      - use: {part: vllm-engine, p: vllm.}
    else:
      - use: {part: sglang-engine, p: sglang., gpus: $engine_t}
      - moot: vllm.*
  - rl.rollout.pp: = $engine_p
    rl.rollout.precision: = 'fp8' if key.rl.train.precision == 'fp8' or like(model_name(actor.path), '*fp8*') else None
  # The limit counts prompts on all engines.
  - if: = rollout.max_concurrent_rollouts > 0
    rl.rollout.max_sequences: >-
      = min(key.rl.rollout.max_sequences, divide_up(rollout.max_concurrent_rollouts * key.rl.rollouts_per_prompt, $engines),
      65536)
  - $train_gpus: >-
      = place_roles(train=$train_size, rollout=0 if $colocated else $engines * $engine_t * $engine_p,
      others=$teacher_gpus, per_node=cluster.n_gpus_per_node)
  - use:
      part: rl-pass
      tokens: (first(actor.mb_spec.max_tokens_per_mb, 10240) // key.rl.train.cp)
  - search: rl.rollout.tp
    write:
      rollout.backend: "{key.rl.rollout.engine}:d{first(key.rl.rollout.gpus, $train_gpus) / key.rl.rollout.tp / key.rl.rollout.pp}p{key.rl.rollout.pp}t{key.rl.rollout.tp}"
    unmodelled:
      the role shares the trainer's GPUs and layout here: >-
        ref.backend={$backend} critic.backend={$backend} ref.scheduling_strategy.type=colocation
        critic.scheduling_strategy.type=colocation
    harmless: >-
      ref.* critic.* teacher.* gconfig.* eval_gconfig.* actor.eps_* actor.*reward* actor.adv_norm* actor.rejection_*
      actor.temperature
      actor.max_new_tokens actor.*sapo* actor.m2_threshold actor.overlong_* actor.weight_update_mode actor.behav_*
      rollout.queue_size
      rollout.consumer_batch_size rollout.*tracing rollout.dump_to_file rollout.use_lora *.model_path *.model *seed
      *.skip_tokenizer_init sglang.context_length vllm.max_model_len
