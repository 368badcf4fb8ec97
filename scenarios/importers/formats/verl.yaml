# verl: a command, a config or a console log. Names lack `actor_rollout_ref.`, so the top-level `rollout` of the asynchronous
# recipes is `generators`. What a log observed is under `logged`.
work: rl
spelling: >-
  {'+' if like($name, '*megatron.recompute_*') else ''}{'' if like($name, 'critic.*') else
  'actor_rollout_ref.'}{replace($name,
  'megatron.recompute_', 'megatron.override_transformer_config.recompute_')}
files: {actor_rollout_ref.rollout.multi_turn.tool_config_path: tools}
rename:
  rollout.*: generators.*
  actor_rollout_ref.*: "*"
  critic.fsdp.*: critic.model.fsdp_config.*
  actor.megatron.override_transformer_config.*: actor.megatron.*
  actor.optim.override_optimizer_config.*: actor.megatron.*
  critic.megatron.override_transformer_config.*: critic.megatron.*
  critic.optim.override_optimizer_config.*: critic.megatron.*
  generators.test_freq: trainer.test_freq
  reward_model.forward_max_token_len_per_gpu: reward_model.max_token_len_per_gpu
  reward.reward_model.model_path: reward_model.model.path
  reward.reward_model.*: reward_model.*
  rollout.engine_kwargs.vllm.*: vllm.*
  rollout.engine_kwargs.sglang.*: sglang.*
defaults:
  algorithm.adv_estimator: gae
  data.max_prompt_length: = first(rollout.prompt_length, 512)
  rollout.name: vllm
  trainer.total_epochs: 30
  trainer.nnodes: 1
  $strategy: = first(actor.strategy, model_engine, 'megatron' if like(config_name, '*megatron*') else 'fsdp')
  $megatron: = $strategy == 'megatron'
  $fsdp2: = actor.strategy == 'fsdp2' or actor.fsdp_config.strategy == 'fsdp2'
  $launch: "{launch.program} {config_name}"
  $recipe: >-
    = 'async' if like($launch, '*fully_async*') or has('async_training.staleness_threshold') else 'one_step_off'
    if like($launch, '*one_step_off*') or (generators.nnodes > 0 and not hybrid_engine) else 'sync'
  $v1:
    by: = first(trainer.v1.trainer_mode if $recipe == 'sync' and first(trainer.use_v1, True) else None, 'sync')
    sync: sync
    colocate_async: colocate_async
    separate_async: separate_async
  $filters: = algorithm.filter_groups.enable
  $estimator: = algorithm.adv_estimator

  # What an engine is given directly replaces verl's own setting.
  $engine_limit: >-
    = first(vllm.max_model_len if rollout.name == 'vllm' else sglang.context_length if rollout.name == 'sglang'
    else rollout.engine_kwargs.trtllm.max_seq_len, rollout.max_model_len)
  $response_limit: >-
    = settled(rollout.response_length, data.max_response_length) if has('rollout.response_length data.max_response_length')
    else 512
  $total_limit: = $engine_limit if $engine_limit < data.max_prompt_length + $response_limit else None
  $usual_prompt: = data.max_prompt_length if $total_limit == None else min($total_limit, 2 * data.max_prompt_length)
  # Some releases overwrite the engine's limit, and their responses then show it.
  $logged_left: = round($total_limit - logged.prompt_mean, 0)
  $logged_cap: >-
    = $logged_left if $logged_left < $response_limit and first(logged.response_max, $response_limit) < $total_limit
    and logged.response_mean < $logged_left else $response_limit

  $rl_steps: >-
    = first(logged.total_steps, generators.total_rollout_steps / key.rl.prompts_per_step if $recipe == 'async' else None,
    trainer.total_training_steps)
  $epochs: = trainer.total_epochs
  $dataset_prompts: = None if has('logged.total_steps') else first(logged.train_prompts, data.train_max_samples)
  $logged_steps: = logged.steps
  $validation_period: = trainer.test_freq
  $validation_prompts: = first(logged.validation_prompts, data.val_max_samples)
  $validation_rollouts: = rollout.val_kwargs.n
  $rounds: = first(algorithm.filter_groups.max_num_gen_batches, 0) if $filters else None
  $round_prompts: = key.rl.prompts_per_step if $recipe == 'async' else first(data.gen_batch_size, key.rl.prompts_per_step)

  $agentic: = rollout.multi_turn.enable or not like(first(rollout.agent.default_agent_loop, 'single_turn'), '*single_turn*')
  $turns: >-
    = first(min(rollout.multi_turn.max_assistant_turns, rollout.multi_turn.max_user_turns + 1, rollout.multi_turn.max_turns),
    5) if $agentic else None
  # Its limit counts letters, of which a token has about four.
  $tool_tokens: = first(rollout.multi_turn.max_tool_response_length, 256) // 8

  $per_node: = first(trainer.n_gpus_per_node, key.cluster.pools.0.gpus_per_node, 8)
  $apart: = $recipe != 'sync' or $v1 == 'separate_async'
  $generator_nodes: = first(rollout.nnodes if $v1 == 'separate_async' else generators.nnodes, 1)
  $generators_per_node: >-
    = first(rollout.n_gpus_per_node, $per_node) if $v1 == 'separate_async' else first(generators.n_gpus_per_node, 8)
  $share_nodes: = $apart and $generator_nodes == trainer.nnodes and $per_node + $generators_per_node <= 8
  $reward_gpus: >-
    = first(reward_model.nnodes, 1) * first(reward_model.n_gpus_per_node, 8) if reward_model.enable and
    reward_model.enable_resource_pool else None
  $distils: = distillation.enabled and has('distillation.teacher_models.teacher_model.model_path')
  $teacher_gpus: >-
    = distillation.nnodes * first(distillation.n_gpus_per_node, 8) if $distils and distillation.nnodes > 0 else None
  # verl divides by the GPU's peak to log MFU, so a log gives that peak back. The run had the file's model and batch, whatever
  # --set makes of them. The asynchronous trainers log sums and means over several updates, which give no peak.
  $peak: >-
    = flops_per_token(known_model(known(model.path)), logged.prompt_mean + logged.response_mean) *
    logged.tokens_per_peak_second
    * first(data.train_batch_size, key.rl.prompts_per_step) * first(rollout.n, 1) * first(actor.ppo_epochs, 1) /
    (trainer.nnodes * $per_node)
    if has('logged.tokens_per_peak_second') and $recipe != 'async' and $v1 != 'separate_async'
    and not given('cluster.pools.0 cluster.pools.0.node cluster.pools.0.gpu') else None
  $idle_parameters: = actor.megatron.param_offload if $megatron else actor.fsdp_config.param_offload
  $idle_optimizer: = actor.megatron.optimizer_offload if $megatron else actor.fsdp_config.optimizer_offload
  $has_lora: = key.rl.train.lora_rank > 0
rules:
  - use: launcher
  - model: = model(model.path)
    rl.framework: verl
    rl.algorithm: >-
      = 'ppo' if first(critic.enable, $estimator == 'gae')
      else actor.policy_loss.loss_mode if like(actor.policy_loss.loss_mode, 'gspo cispo gpg') else 'rloo' if like($estimator,
      'rloo*')
      else 'reinforce++' if like($estimator, 'reinforce_plus_plus* remax gae') else 'gpg' if $estimator == 'gpg'
      else 'dapo' if $filters else 'grpo' if first(algorithm.norm_adv_by_std_in_grpo, True) else 'dr-grpo'
    # Early releases ran the reference whatever these said, and their logs show it.
    rl.use_reference: = actor.use_kl_loss or algorithm.use_kl_in_reward or has('logged.has_reference')
  - if: = not given('rl.algorithm') and like(key.rl.algorithm, '*grpo dapo') and not like($estimator, 'grpo*')
    about: rl.algorithm
    assume: The estimator {model_name($estimator)} is taken to cost what GRPO does.
  - if: = known($estimator) == 'remax'
    unused:
      algorithm.adv_estimator: its greedy rollout for each prompt is not simulated

  # A step here ends with a weight sync, which the fully asynchronous trainer makes after several of its own.
  - rl.mini_batch: = first(actor.ppo_mini_batch_size, 256)
    rl.prompts_per_step: >-
      = first(async_training.trigger_parameter_sync_step, 4) * first(async_training.require_batches, 1) * key.rl.mini_batch
      if $recipe == 'async' else first(data.train_batch_size, 1024)
    rl.rollouts_per_prompt: = first(rollout.n, 1)
    rl.epochs: = actor.ppo_epochs
  - rl.mini_batch: = min(key.rl.mini_batch, key.rl.prompts_per_step)
  - if: = $recipe == 'async' and async_training.require_batches > 1
    then:
      - if: = first(async_training.trigger_parameter_sync_step, 4) == 1
        rl.train_on: batch
        else:
          - unused:
              async_training.require_batches: it counts in the batch, but training starts on one mini-batch
  - if: = not $filters and $recipe != 'async' and data.gen_batch_size > key.rl.prompts_per_step
    unused:
      data.gen_batch_size: only the prompts that are trained on are generated

  - if: = has('logged.response_mean')
    then:
      - rl.prompt_tokens.mean: = max(1, round(logged.prompt_mean, 1))
        rl.response_tokens.cap: = $logged_cap
      - if: = not given('rl.response_tokens.mean rl.response_tokens.file rl.agent.file')
        rl.response_tokens.mean: = max(1, min(round(logged.response_mean, 1), key.rl.response_tokens.cap))
        assume: Lengths are the means of the logged steps {logged.first_step} to {logged.last_step}.
        then:
          - if: = key.rl.response_tokens.cap == $logged_cap
            rl.response_tokens.capped_share: >-
              = min(round(logged.clip_ratio, 5), 1e5 * min(0.999, key.rl.response_tokens.mean / $logged_cap) // 1 / 1e5)
              if round(logged.clip_ratio, 5) > 0 else None
            rl.response_tokens.longest: >-
              = max(key.rl.response_tokens.mean, min(round(logged.response_max, 0), $logged_cap)) if
              has('logged.response_max') else None
    else:
      - use: rl-lengths
  - use: {part: rl-run, period: trainer.test_freq}
  - if: = logged.tool_calls >= 0.01 and has('logged.tool_seconds') and not given('rl.agent.file')
    rl.agent.turns.mean: = 1 + round(logged.tool_calls, 2)
    rl.agent.tool_time.mean: "{round(logged.tool_seconds / logged.tool_calls, 4)} s"
    about: rl.agent.tool_tokens
    assume: The log does not say how much of a response came from tools, so all counts as generated.
    then:
      - if: = logged.most_tool_calls > logged.tool_calls + 1
        rl.agent.turns.cap: = 1 + round(logged.most_tool_calls, 0)
        rl.agent.turns.sigma: = spread(logged.most_tool_calls + 1, logged.tool_calls + 1, $episodes)
      - if: = logged.most_tool_seconds > logged.tool_seconds and logged.tool_seconds > 0
        rl.agent.tool_time.sigma: = spread(logged.most_tool_seconds, logged.tool_seconds, $episodes)
        assume: The spread of the tools' time is the one that gives the slowest episode of a logged step.
    else:
      - use: rl-turns
  - if: = key.rl.agent != None and tools.tools.0.config.rate_limit > 0
    rl.agent.sandboxes.count: = tools.tools.0.config.rate_limit
    rl.agent.sandboxes.held_for: call
  - if: = key.rl.agent != None and first(tools.tools.0.config.default_timeout, tools.tools.0.config.timeout) > 0
    rl.agent.timeout: "{first(tools.tools.0.config.default_timeout, tools.tools.0.config.timeout)} s"

  - rl.mode: = 'async' if $v1 == 'separate_async' else $recipe
  - if: = key.rl.mode == 'async' and $recipe == 'async'
    rl.lookahead: = None if given('rl.staleness') else first(async_training.staleness_threshold, 0.1)
    rl.partial_rollout: = first(async_training.partial_rollout, True)
    rl.trainers_generate: = async_training.use_dynamic_resource_scheduling
  # The trainers that have moved from the recipes into verl take the log-probs of generation.
  - rl.old_log_probs: >-
      = not first(algorithm.rollout_correction.bypass_mode, actor.use_rollout_log_probs,
      $recipe == 'async' or ($recipe != 'sync' and like(launch.program, 'verl.*')))
  - use: verl-v1

  - rl.rollout.engine: {by: = rollout.name, sglang*: sglang, trtllm: trtllm, else: vllm}
    rl.rollout.tp: = first(rollout.tensor_model_parallel_size, 2)
    rl.rollout.pp: = rollout.pipeline_model_parallel_size
    rl.rollout.ep: = rollout.expert_parallel_size
    rl.rollout.enforce_eager: = rollout.enforce_eager
    rl.rollout.max_sequences: >-
      = first(vllm.max_num_seqs if rollout.name == 'vllm' else sglang.max_running_requests if rollout.name == 'sglang' else
      None,
      rollout.max_num_seqs, 256)
    rl.rollout.max_batched_tokens: >-
      = first(vllm.max_num_batched_tokens if rollout.name == 'vllm' else None, rollout.max_num_batched_tokens, 8192)
    rl.rollout.prefix_caching: = rollout.enable_prefix_caching
  - if: = not like(known(rollout.name), 'vllm sglang* trtllm')
    unused:
      rollout.name: vLLM is simulated instead
  - if: = key.rl.rollout.ep > 1
    moot: rollout.data_parallel_size
  # TensorRT-LLM's fraction is of what is free after its weights.
  - if: = not given('rl.rollout.gpu_mem_util') and (key.rl.rollout.engine == 'trtllm' or given('rl.rollout.kv_free_share'))
    rl.rollout.kv_free_share: = first(rollout.gpu_memory_utilization, 0.5)
    else:
      - rl.rollout.gpu_mem_util: = first(rollout.gpu_memory_utilization, 0.5)
  - if: = not has('rollout.enforce_eager')
    about: rl.rollout.enforce_eager
    assume: >-
      Generation uses CUDA graphs, as in recent verl. Older releases default to none: for those, add --set
      rl.rollout.enforce_eager=true.
  - if: = not has('rollout.max_num_seqs vllm.max_num_seqs sglang.max_running_requests')
    about: rl.rollout.max_sequences
    assume: >-
      A replica decodes up to 256 sequences, as in verl 0.9. For older releases, add --set rl.rollout.max_sequences=1024.
  - use: {part: precision, key: rl.rollout.precision, setting: rollout.dtype}
  - use: {part: precision, key: rl.rollout.precision, setting: rollout.quantization}
  - use: {part: precision, key: rl.rollout.kv_precision, setting: vllm.kv_cache_dtype}
  - use: {part: precision, key: rl.rollout.kv_precision, setting: sglang.kv_cache_dtype}

  - $gpu: >-
      = gpu_with_peak($peak, logged.gpu_memory_gib,
      'a100-sxm-80gb h100-sxm-80gb h20 b200 mi300x l40s gb200 a40 a100-sxm-40gb h200-sxm-141gb mi355x') if $peak != None else
      None
  - if: = $gpu != None
    about: cluster.pools.main.gpu
    assume: >-
      The logged MFU implies a peak of {round($peak / 1e12, 0)} TFLOP/s, so the GPU is taken to be {$gpu}; its variants have
      the
      same peak. Change that with --set cluster.pools.main.gpu=NAME.
    else:
      - if: = $peak != None
        assume: The logged MFU implies a peak of {round($peak / 1e12, 0)} TFLOP/s, which is near no GPU that verl knows.
  - rl.reward_model.gpus: = $reward_gpus
    rl.reference.gpus: = $teacher_gpus
    $train_gpus: >-
      = place_roles(train=max(1, trainer.nnodes * $per_node), rollout=$generator_nodes * $generators_per_node if $apart else
      0,
      others=first($reward_gpus, 0) + first($teacher_gpus, 0), per_node=$per_node + $generators_per_node if $share_nodes
      else max($per_node, $generators_per_node if $apart else None), gpu=$gpu)
  - if: = $share_nodes and trainer.nnodes > 1
    assume: Training and generation share each node in verl; here training gets the first GPUs, and generation the last.

  - if: = not like($strategy, 'fsdp fsdp2 dp megatron')
    unused:
      actor.strategy: FSDP is simulated instead
      model_engine: FSDP is simulated instead
  - rl.train.framework: = 'verl-megatron' if $megatron else None
    rl.train.lora_rank: = model.lora.rank if $megatron else model.lora_rank
  - use: {part: verl-role, role: rl.train, worker: actor., fsdp: actor.fsdp_config., etp: key.rl.train.tp}
  - use: {part: precision, key: rl.train.precision, setting: actor.megatron.dtype}
  - use: {part: precision, key: rl.train.precision, setting: actor.fsdp_config.dtype}
  - use: {part: verl-training, role: rl.train, worker: actor., model: model., fsdp: actor.fsdp_config.}
  - if: = $has_lora
    then:
      - use: {part: lora-targets, role: rl.train, targets: "(model.lora.target_modules if $megatron else model.target_modules)"}
  - use: {part: allocator, role: rl.train}
  - use: {part: verl-pass, name: actor, role: rl.train, p: actor.ppo_, dynamic: actor.use_dynamic_bsz, usually_dynamic: "False",
          usual_sequences: None, usual_tokens: None}
  - use: {part: verl-pass, name: old, role: rl.train, p: rollout.log_prob_, dynamic: rollout.log_prob_use_dynamic_bsz,
          usually_dynamic: $actor.tokens != None, usual_sequences: $actor.sequences, usual_tokens: $actor.tokens}
  - use: {part: verl-padding, name: actor, role: rl.train, worker: actor., model: model.,
          forward: "(first($old.sequences / $actor.sequences, $old.tokens / $actor.tokens) if key.rl.old_log_probs else None)"}
  - if: = not given('rl.train.micro_batch rl.train.micro_batch_tokens') and not $actor.dynamic and $actor.stated == None
    about: rl.train.micro_batch
    assume: The file gives no micro-batch, so passes are filled by tokens. Change that with --set rl.train.micro_batch=N.
  - if: = key.rl.old_log_probs and key.rl.train.forward_batch_factor == None
    unused:
      rollout.log_prob_micro_batch_size_per_gpu: &one_way passes with and without backward are sized in one way; see rl.train.forward_batch_factor
      rollout.log_prob_max_token_len_per_gpu: *one_way
  - if: = key.rl.use_reference and not $has_lora
    then:
      - use: {part: verl-role, role: rl.reference, worker: ref., fsdp: ref.fsdp_config., absent: None}
      - use: {part: verl-pass, name: ref, role: rl.reference, p: ref.log_prob_, dynamic: ref.log_prob_use_dynamic_bsz,
              usually_dynamic: $actor.tokens != None, usual_sequences: $actor.sequences, usual_tokens: $actor.tokens}
      - use: {part: verl-padding, name: ref, role: rl.reference, worker: ref., model: model., forward: "1"}
    else:
      - moot: ref.*
  # The critic and the reward model default to a budget of tokens of their own.
  - if: = key.rl.algorithm == 'ppo'
    then:
      - if: = has('critic.model.path')
        rl.critic.model: = model(critic.model.path) if critic.model.path != known(model.path) else None
        else:
          - about: rl.critic.model
            assume: The critic is taken to have the policy's shape. Change that with --set rl.critic.model=NAME.
      - use: {part: verl-role, role: rl.critic, worker: critic., fsdp: critic.model.fsdp_config., etp: key.rl.critic.tp}
      - use: {part: verl-training, role: rl.critic, worker: critic., model: critic.model., fsdp: critic.model.fsdp_config.}
      - rl.critic.lora_rank: = first(critic.model.lora_rank, 0)
      - use: {part: verl-pass, name: critic, role: rl.critic, p: critic.ppo_, dynamic: critic.use_dynamic_bsz,
              usually_dynamic: $actor.tokens != None, usual_sequences: $actor.sequences, usual_tokens: "32768"}
      - use: {part: verl-pass, name: values, role: rl.critic, p: critic.forward_, dynamic: critic.use_dynamic_bsz,
              usually_dynamic: $critic.tokens != None, usual_sequences: $critic.sequences, usual_tokens: $critic.tokens}
      - use: {part: verl-padding, name: critic, role: rl.critic, worker: critic., model: critic.model.,
              forward: "first($values.sequences / $critic.sequences, $values.tokens / $critic.tokens, 1)"}
      - unmodelled:
          the critic follows the policy in this: >-
            critic.ppo_mini_batch_size={key.rl.mini_batch} critic.ppo_epochs={first(key.rl.epochs, 1)}
            critic.*.param_offload={$idle_parameters == True} critic.*.optimizer_offload={$idle_optimizer == True}
    else:
      - moot: critic.*
  - if: = reward_model.enable
    rl.reward_model.model: = model(reward_model.model.path)
    then:
      - use: {part: verl-role, role: rl.reward_model, worker: reward_model., fsdp: reward_model.model.fsdp_config.}
      - use: {part: verl-pass, name: reward, role: rl.reward_model, p: reward_model., dynamic: reward_model.use_dynamic_bsz,
              usually_dynamic: $actor.tokens != None, usual_sequences: $actor.sequences, usual_tokens: "32768"}
      - use: {part: verl-padding, name: reward, role: rl.reward_model, worker: reward_model., model: reward_model.model., forward: "1"}
    else:
      - harmless: reward_model.*
  # On-policy distillation scores responses with a teacher.
  - if: = $distils
    rl.reference.model: = model(distillation.teacher_models.teacher_model.model_path)
    rl.use_reference: true
    assume: The teacher is simulated as the reference, with a trainer's passes and not on an engine.
  # Under FSDP verl keeps frozen models on the host, whatever their settings say.
  - rl.idle_offload.parameters: = $idle_parameters == True
    rl.idle_offload.optimizer: = $idle_optimizer == True
    rl.idle_offload.frozen: >-
      = not $megatron or first(ref.megatron.param_offload, $idle_parameters) if key.rl.use_reference or key.rl.reward_model
      != None else None

  - if: = has('launch.missing')
    unused:
      config_name: this config is not there, so verl's defaults stand for its settings
  - if: = key.rl.placement != 'colocated'
    moot: rollout.free_cache_engine
  - if: = launch.dump
    moot: trainer.val_before_train
    harmless: "*"
  - if: = not $megatron
    search: rl.train.cp rl.train.recompute=none,full
    write:
      actor.ulysses_sequence_parallel_size: = key.rl.train.cp
      actor.fsdp_config.ulysses_sequence_parallel_size: = key.rl.train.cp if has('actor.fsdp_config.ulysses*') else None
      model.enable_gradient_checkpointing: = key.rl.train.recompute == 'full'
  - search: rl.rollout.tp
    write:
      rollout.tensor_model_parallel_size: = key.rl.rollout.tp
    unmodelled:
      these kernels save time and memory that the simulation does not: >-
        model.use_liger model.use_fused_kernels model.tiled_mlp.enabled actor.entropy_checkpointing
        actor.entropy_from_logits_with_chunking actor.use_prefix_grouper
      give reliability.checkpoint instead: trainer.save_freq=-1
      there is no validation before the first step here: trainer.val_before_train
      every step updates the policy here: trainer.critic_warmup trainer.val_only
      sequences are always shared evenly between replicas here: trainer.balance_batch=True
      the engine is simulated without it: >-
        rollout.data_parallel_size=1 rollout.over_sample_rate rollout.layered_summon rollout.multi_stage_wake_up
        rollout.skip_rollout
        rollout.cudagraph_capture_sizes vllm.swap_space sglang.attention_backend rollout.enable_rollout_routing_replay
        rollout.ignore_eos rollout.disaggregation.enabled rollout.full_determinism skip.rollout.enable
      prompts are always prefilled in chunks here: rollout.enable_chunked_prefill=True
      a colocated engine always gives up its cache here: rollout.free_cache_engine=True
      multi-token prediction is not simulated in RL: model.mtp.enable
      it is not simulated: >-
        actor.fsdp_config.model_dtype=fp32 actor.fsdp_config.wrap_policy.min_num_params
        actor.megatron.attention_backend=flash
        async_training.use_trainer_do_validate async_training.compute_prox_log_prob actor.fsdp_config.pad_to_length
        actor.fsdp_config.qat.enable actor.use_torch_compile=True
      the model is simulated as it is published: model.override_config.*_size model.override_config.num_*
      the time of your rewards is unknown; see rl.reward: "*custom_reward_function.path *sandbox_fusion.url"
    # They change what is learnt or where it is written, or they follow from settings that were used.
    harmless: >-
      hydra.* config_path ray_init.* ray_kwargs.* *profile* *.optim.lr* *.optim.*decay* *.optim.*warmup* *.optim.betas
      *.optim.clip_grad *.optim.min_lr* *.optim.total_training_steps *clip_ratio* *cliprange* *.grad_clip *.entropy_coeff
      *.kl_loss_* *.loss_agg_mode *.policy_loss.* *.use_gpg_loss *.shuffle *seed *.checkpoint.* *.strategy *.tis_*
      *trust_remote_code *.use_shm *nccl_timeout *_timeout *checkpointing_path *use_dist_checkpointing *mbridge *.load_weight
      *.grad_offload *.use_torch_compile algorithm.* data.* generators.* *reward_kwargs* *reward_manager*
      *custom_reward_function.*
      model.lora_alpha model.lora.* model.*chat_template model.tokenizer_path model.override_config.max_position_embeddings
      model.override_config.*pdrop model.override_config.*dropout model.gradient_checkpointing_kwargs.* ref.*.param_offload
      critic.model.tokenizer_path reward_model.model.input_tokenizer reward_model.*.param_offload rollout.temperature
      rollout.top_?
      rollout.do_sample rollout.val_kwargs.* rollout.mode rollout.load_format rollout.calculate_log_probs
      rollout.disable_log_stats
      rollout.multi_turn.* rollout.trace.* trainer.*_name trainer.logger trainer.*_dir trainer.resume_* trainer.log_*
      trainer.*ckpt*
      trainer.device trainer.use_* tools.*
