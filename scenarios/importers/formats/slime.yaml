# slime, whose trainer takes Megatron-LM's flags, and whose engines take SGLang's after `--sglang-`.
work: rl
spelling: --{replace($name, '_', '-')}
defaults:
  rollout_num_gpus_per_engine: 1
  $prompt_limit: = rollout_max_prompt_len
  $response_limit: = rollout_max_response_len
  $total_limit: = rollout_max_context_len
  $rl_steps: = num_rollout
  $epochs: = num_epoch
  $validation_period: = eval_interval
  $validation_rollouts: = n_samples_per_eval_prompt
  $rounds: = 0 if has('dynamic_sampling_filter_path') else None
  $round_prompts: = first(over_sampling_batch_size, key.rl.prompts_per_step)
  $stored_as:
    by: = model_name(known(hf_checkpoint))
    "*bf16*": null
    "*int4* kimi-k2-thinking": int4
    "*fp8* deepseek-v3* deepseek-r1 deepseek-r1-0* kimi-k2-*": fp8
    else: null
  $mode: >-
    = 'async' if like(rollout_function_path, '*fully_async*') and not colocate
    else 'one_step_off' if like(launch.program, 'train_async.py*') and not colocate else 'sync'
rules:
  - rl.framework: slime
  - use: {part: slime-trainer, role: rl.train}
  - rl.algorithm: {by: "= first(advantage_estimator, 'grpo')", reinforce*: reinforce++, gspo: gspo, cispo: cispo, ppo: ppo, else: grpo}
    rl.use_reference: = use_kl_loss or kl_coef or opd_type == 'megatron'
    rl.old_log_probs: = not use_rollout_logprobs
    rl.prompts_per_step: = rollout_batch_size
    rl.rollouts_per_prompt: = first(n_samples_per_prompt, 1)
    # The global batch counts responses.
    rl.mini_batch: >-
      = max(1, min(key.rl.prompts_per_step, key.rl.prompts_per_step // num_steps_per_rollout if has('num_steps_per_rollout')
      else global_batch_size // key.rl.rollouts_per_prompt))
    rl.mode: = $mode
    rl.partial_rollout: = True if partial_rollout or $mode == 'async' else None
  - if: = $rounds == None and key.rl.mode == 'sync' and over_sampling_batch_size > key.rl.prompts_per_step
    rl.oversample: = over_sampling_batch_size / key.rl.prompts_per_step
  - if: = update_weights_interval > 1
    rl.sync: {name: periodic, parameters: {steps: = update_weights_interval}}
  - use: rl-lengths
  - use: {part: rl-run, period: eval_interval}
  - use: {part: sglang-engine, p: sglang_, gpus: "(rollout_num_gpus_per_engine / first(sglang_pp_size, 1))"}
  - rl.rollout.pp: = sglang_pp_size
  - if: = $stored_as == 'int4' and key.model.experts > 0
    rl.rollout.expert_precision: int4
    assume: >-
      By its name, the engines' checkpoint is taken to have experts in int4. Change that with --set
      rl.rollout.expert_precision=bf16.
    else:
      - if: = $stored_as != None
        rl.rollout.precision: = $stored_as
        assume: >-
          By its name, the engines' checkpoint is taken to be {$stored_as}. Change that with --set rl.rollout.precision=bf16.
  - $train_gpus: >-
      = place_roles(train=actor_num_nodes * actor_num_gpus_per_node,
      rollout=0 if colocate else need(rollout_num_gpus, '--rollout-num-gpus or --colocate'),
      per_node=actor_num_gpus_per_node if colocate else first(num_gpus_per_node, 8))
  - use:
      part: rl-pass
      sequences: first(micro_batch_size, 1)
      tokens: (need(max_tokens_per_gpu, '--max-tokens-per-gpu') if use_dynamic_batch_size else None)
      forward: (log_probs_max_tokens_per_gpu / max_tokens_per_gpu if use_dynamic_batch_size else None)
  - search: rl.rollout.tp
    write:
      rollout_num_gpus_per_engine: = key.rl.rollout.tp * first(key.rl.rollout.attention_dp, 1) * key.rl.rollout.pp
    unmodelled:
      its turns and tools are unknown, so rollouts have one turn; see rl.agent: custom_generate_function_path
      the time of your rewards is unknown; see rl.reward: custom_rm_path rm_url
      the teacher is simulated with the policy's shape, if at all; see rl.reference.model: opd_teacher_load use_opd
      all weights are broadcast here: update_weight_mode=full update_weight_transport=nccl
      the engines that it describes are not read: sglang_config
