# NeMo RL's single controller.
defaults:
  $sampler:
    by: = first(async_rl.sampler.name, 'in_order')
    in_order: in_order
    weight_fifo: weight_fifo
    ready_first: ready_first
    windowed: windowed
    custom: custom
  $versions: >-
    = first(async_rl.sampler.max_lookahead_versions if $sampler == 'in_order' else async_rl.sampler.max_staleness_versions,
    1)
  # Only the size of the buffer holds the windowed sampler's generation back.
  $batches_ahead: >-
    = max(0, first(async_rl.max_buffered_rollouts, 64) / key.rl.prompts_per_step - 1) if $sampler == 'windowed' else
    $versions
  async_rl.min_groups_for_streaming_train: 32
  async_rl.max_inflight_prompts: 32
rules:
  - rl.staleness: = None if $sampler == 'ready_first' else $versions
    rl.lookahead: = $batches_ahead if like($sampler, 'ready_first windowed') else None
    rl.on_stale: = 'drop' if $sampler == 'windowed' else None
    # A step has one update, so a trainer that starts early accumulates gradients.
    rl.train_on: = 'micro-batch' if async_rl.min_groups_for_streaming_train < key.rl.prompts_per_step else 'batch'
  - if: = key.rl.train_on == 'micro-batch'
    about: rl.train_on
    assume: The trainer starts on {async_rl.min_groups_for_streaming_train} groups; here on one round of micro-batches.
  - if: = async_rl.max_inflight_prompts < (1 + $batches_ahead) * key.rl.prompts_per_step
    about: rl.rollout.max_sequences
    assume: >-
      async_rl.max_inflight_prompts lets {async_rl.max_inflight_prompts} prompts generate at once; here up to
      {round((1 + $batches_ahead) * key.rl.prompts_per_step, 0)} may. To limit each replica, add --set
      rl.rollout.max_sequences=N.
  - if: = $batches_ahead > 0
    rl.partial_rollout: true
    rl.in_flight_updates: = not async_rl.recompute_kv_cache_after_weight_updates
  - if: = $sampler == 'custom'
    unused:
      async_rl.sampler.name: in_order is simulated; see rl.staleness and rl.on_stale
  - unmodelled:
      groups are trained as they end: async_rl.sampler.sample_freshest_first
    harmless: async_rl.diagnostics async_rl.rollout_failure.* async_rl.stall_watchdog.* async_rl.generation_*
