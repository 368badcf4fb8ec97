# OpenRLHF's RL on Ray. A rollout's batch counts prompts, and training's counts responses.
work: rl
defaults:
  rollout.batch_size: = first(rollout_batch_size, 1024)
  rollout.n_samples_per_prompt: = first(n_samples_per_prompt, 1)
  rollout.micro_batch_size: = first(micro_rollout_batch_size, 8 if $flat else 1)
  train.micro_batch_size: = first(micro_train_batch_size, 4 if $flat else 1)
  train.max_tokens_per_gpu: = first(train_max_tokens_per_gpu, 16192)
  train.dynamic_batch_enable: = use_dynamic_batch
  train.async_enable: = async_train
  train.colocate_all: = colocate_all_models
  algo.advantage.estimator: = first(advantage_estimator, 'gae')
  algo.kl.init_coef: = first(init_kl_coef, 0.01)
  vllm.num_engines: = vllm_num_engines
  vllm.tensor_parallel_size: = first(vllm_tensor_parallel_size, 1)
  vllm.gpu_memory_utilization: = first(vllm_gpu_memory_utilization, 0.95)
  vllm.enforce_eager: = enforce_eager
  vllm.enable_prefix_caching: = enable_prefix_caching
  $flat: = has('pretrain')
  $prompt_limit: = first(prompt_max_len, 1024 if $flat else None)
  $response_limit: = first(rollout.max_new_tokens, generate_max_len, 1024 if $flat else None)
  $total_limit: = first(data.max_len, None if $flat else 2048)
  $epochs: = first(train.num_episodes, num_episodes, 1)
  $dataset_prompts: = data.max_samples if data.max_samples < 1e7 else None
  $rounds: = 0 if algo.dynamic_filtering_enable or dynamic_filtering else None
  $reward_path: >-
    = None if has('reward.remote_url remote_rm_url train.agent_func_path agent_func_path') else
    first(reward.model_name_or_path, reward_pretrain)
  $critic_path: = first(critic.model_name_or_path, critic_pretrain, $reward_path)
  $shared: = train.colocate_all and not train.async_enable
  $gpus_of_reference: >-
    = first(ref.num_nodes, ref_num_nodes, 1) * first(ref.num_gpus_per_node, ref_num_gpus_per_node, 8)
    if key.rl.use_reference and not (train.colocate_all or train.colocate_actor_ref or colocate_actor_ref) else None
  $gpus_of_critic: >-
    = first(critic.num_nodes, critic_num_nodes, 1) * first(critic.num_gpus_per_node, critic_num_gpus_per_node, 8)
    if key.rl.algorithm == 'ppo' and not train.colocate_all else None
  $with_critic: = $gpus_of_critic != None and (train.colocate_critic_reward or colocate_critic_reward)
  $gpus_of_reward: >-
    = first(reward.num_nodes, reward_num_nodes, 1) * first(reward.num_gpus_per_node, reward_num_gpus_per_node, 8)
    if $reward_path != None and not train.colocate_all else None
  $actor_per_node: = first(actor.num_gpus_per_node, actor_num_gpus_per_node, 8)
rules:
  - rl.framework: openrlhf
  - use: {part: openrlhf-trainer, role: rl.train}
  - rl.algorithm:
      by: = algo.advantage.estimator
      gae: ppo
      reinforce*: reinforce++
      rloo: rloo
      dr_grpo: dr-grpo
      group_norm: grpo
    rl.use_reference: = algo.kl.init_coef > 0
    rl.prompts_per_step: = rollout.batch_size
    rl.rollouts_per_prompt: = rollout.n_samples_per_prompt
    rl.mini_batch: = max(1, min(train.batch_size // key.rl.rollouts_per_prompt, key.rl.prompts_per_step))
    rl.epochs: = train.max_epochs
    rl.mode: = 'async' if train.async_enable else 'sync'
  - if: = key.rl.mode == 'async'
    rl.lookahead: = first(train.async_queue_size, async_queue_size, 1)
    rl.train_on: batch
    rl.partial_rollout: = train.partial_rollout_enable or partial_rollout
  - if: = $reward_path != None
    rl.reward_model.model: = model($reward_path)
    rl.reward_model.gpus: = $gpus_of_reward
  - if: = key.rl.algorithm == 'ppo'
    rl.critic.model: = model($critic_path) if $critic_path != None else None
    rl.critic.gpus: = $gpus_of_critic
  - rl.reference.gpus: = $gpus_of_reference
  - use: rl-lengths
  - use: rl-run
  - if: = $dataset_prompts != None and not given('rl.steps rl.dataset_prompts')
    about: rl.steps
    assume: The data set is taken to reach its limit of {$dataset_prompts} prompts. Change that with --set rl.steps=N.
  - use: {part: vllm-engine, p: vllm.}
  - rl.rollout.tp: = vllm.tensor_parallel_size
    $engine_gpus: = 0 if $shared else need(vllm.num_engines, 'the number of vLLM engines') * key.rl.rollout.tp
    $other_gpus: >-
      = first($gpus_of_reference, 0) + first($gpus_of_critic, 0) + (0 if $with_critic else first($gpus_of_reward, 0))
    $train_gpus: >-
      = place_roles(train=first(actor.num_nodes, actor_num_nodes, 1) * $actor_per_node, rollout=$engine_gpus,
      others=$other_gpus,
      per_node=$actor_per_node if $shared else None)
  - if: = $with_critic and $reward_path != None
    rl.critic.first_gpu: = $train_gpus + $engine_gpus + first($gpus_of_reference, 0)
    rl.reward_model.first_gpu: = key.rl.critic.first_gpu
  - use:
      part: rl-pass
      sequences: train.micro_batch_size
      tokens: (train.max_tokens_per_gpu if train.dynamic_batch_enable else None)
      padding: ('none' if ds.packing_samples else 'longest')
      forward: >-
        (first(first(rollout.max_tokens_per_gpu, rollout_max_tokens_per_gpu) / train.max_tokens_per_gpu, 1)
        if train.dynamic_batch_enable else rollout.micro_batch_size / train.micro_batch_size)
  - rl.idle_offload.parameters: = ds.enable_sleep or deepspeed_enable_sleep
    rl.idle_offload.optimizer: = key.rl.idle_offload.parameters
    rl.idle_offload.frozen: = ref.offload or reward.offload or ref_reward_offload
  - search: rl.rollout.tp
    write:
      vllm.tensor_parallel_size: = None if $flat else key.rl.rollout.tp
      vllm.num_engines: = None if $flat else first(key.rl.rollout.gpus, $train_gpus) / key.rl.rollout.tp
      vllm_tensor_parallel_size: = key.rl.rollout.tp if $flat else None
      vllm_num_engines: = first(key.rl.rollout.gpus, $train_gpus) / key.rl.rollout.tp if $flat else None
    unmodelled:
      its turns and tools are unknown, so rollouts have one turn; see rl.agent: train.agent_func_path agent_func_path
      the time of your rewards is unknown; see rl.reward: reward.remote_url remote_rm_url
    harmless: >-
      algo.* *eps_clip* *normalize* *sync_backend *sync_with_ray *enable_sleep *temperature *top_p *penalty* *overlong*
      use_kl_loss
      kl_* gamma lambd *entropy* *_range
