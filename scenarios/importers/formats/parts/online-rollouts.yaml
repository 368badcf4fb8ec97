# Generation and batches as TRL's GRPO has them, and those stacks that follow it.
defaults:
  num_generations: 8
  num_iterations: 1
  beta: 0
  vllm_mode: colocate
  vllm_tensor_parallel_size: 1
  $grpo_variant: >-
    = 'rloo' if advantage_estimator == 'rloo' else 'reinforce++' if advantage_estimator == 'reinforce_plus_plus'
    else 'gspo' if importance_sampling_level == 'sequence' else 'cispo' if loss_type == 'cispo'
    else 'dr-grpo' if loss_type == 'dr_grpo' else 'grpo'
  $algorithm: = $grpo_variant
  $served: = use_vllm and vllm_mode == 'server'
  $server_tp: = first(server.tensor_parallel_size, server.vllm_tensor_parallel_size, vllm_tensor_parallel_size)
  $server_gpus: >-
    = first(server.gpus, $server_tp * first(server.data_parallel_size, server.vllm_data_parallel_size,
    vllm_data_parallel_size, 1))
  $generated: = first(generation_batch_size, $round_batch)
  $prompt_limit: = max_prompt_length
  $response_limit: = max_completion_length
  $total_limit: = vllm_max_model_len
  $rl_steps: = divide_up($steps_of_optimizer * $update_batch, $generated * num_iterations)
  $epochs: = num_train_epochs
  $turns: = max_tool_calling_iterations + 1
rules:
  - rl.framework: trl
    rl.algorithm: = $algorithm
    rl.use_reference: = beta != 0 or $online_teacher != None or $has_teacher
    rl.mode: = 'one_step_off' if $ahead and $served else 'sync'
  - if: = $online_teacher != None
    rl.reference.model: = model($online_teacher)
  - if: = $reward_model != None
    rl.reward_model.model: = model($reward_model)
  - if: = use_vllm
    rl.rollout.tp: = $server_tp if $served else vllm_tensor_parallel_size
    rl.rollout.gpu_mem_util: >-
      = first(server.gpu_memory_utilization, server.vllm_gpu_memory_utilization, 0.9) if $served and not has('server.gpus')
      else vllm_gpu_memory_utilization
    rl.rollout.enforce_eager: = first(server.enforce_eager, server.vllm_enforce_eager, vllm_enforce_eager)
    rl.rollout.prefix_caching: = vllm_enable_prefix_caching
    rl.rollout.max_sequences: = vllm_max_num_seqs
    search: rl.rollout.tp
    write:
      vllm_tensor_parallel_size: = key.rl.rollout.tp
    else:
      - rl.rollout.engine: generic
        rl.rollout.enforce_eager: true
        rl.rollout.prefix_caching: false
        warn: >-
          THE JOB GENERATES WITH TRANSFORMERS, WHICH IS NOT MODELLED. An engine without CUDA graphs stands in, and is likely
          much faster.
  - $train_gpus: >-
      = place_roles(train=1 if $alone else $all_gpus, rollout=$server_gpus if $served else 0, per_node=None if $served else
      $per_node)
  - if: = $served and not has('server.*')
    about: rl.rollout.gpus
    assume: >-
      The server that generates is started elsewhere, and is taken to have {key.rl.rollout.gpus} of the GPUs. Put its command
      in the script, or change that with --set rl.rollout.gpus=N.
  - if: = use_vllm and not $served and not $sleeps
    about: ""
    assume: >-
      The engine keeps its share of memory during training; here it gives that up, so the job may not fit though it seems to.
  - rl.rollouts_per_prompt: = num_generations
    rl.prompts_per_step: = max(1, $generated // key.rl.rollouts_per_prompt)
    rl.mini_batch: >-
      = max(1, min($update_batch // key.rl.rollouts_per_prompt // first(num_mini_batches, 1), key.rl.prompts_per_step))
    rl.epochs: = num_iterations
    # They are needed only if the weights change within a batch, or to correct for the engine's.
    rl.old_log_probs: >-
      = $update_batch % ($generated * num_iterations) != 0 or (use_vllm and vllm_importance_sampling_correction)
    rl.train.micro_batch: = $micro_batch
    rl.train.padding: = 'none' if padding_free else 'longest'
    rl.idle_offload.parameters: = offload_model == True
    rl.idle_offload.optimizer: = offload_optimizer == True
    rl.idle_offload.frozen: = offload_model == True
  - use: rl-lengths
  - use: rl-run
  - use: rl-turns
  - harmless: >-
      server.* epsilon* delta *reward* *_completions *completions_to_print mask_truncated_* overlong_filter soft_*
      vllm_server_*
      vllm_group_port *entropy* repetition_* min_p kl_* vllm_enable_lora missing_eos_penalty stop_token
      *gym_env multi_objective_aggregation tau_*
