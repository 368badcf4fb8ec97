# The asynchronous modes of verl's v1 trainer. The batches that start before the first step keep generation so far ahead.
defaults:
  $warm_batches: >-
    = first(trainer.v1.separate_async.num_warmup_batches if $v1 == 'separate_async' else
    trainer.v1.colocate_async.num_warmup_batches, 1)
  $episodes: = key.rl.prompts_per_step * key.rl.rollouts_per_prompt
rules:
  - if: = $v1 == 'separate_async' and not rollout.nnodes > 0
    refuse:
      trainer.v1.trainer_mode: generation then needs nodes of its own; add actor_rollout_ref.rollout.nnodes=N
  - if: = $v1 == 'separate_async' and key.rl.mode == 'async'
    rl.lookahead: = $warm_batches
    rl.trainers_generate: = trainer.v1.separate_async.hybrid_rollout.enable_switch
  # Generation stops when a batch has ended, and the rest goes on after training.
  - if: = $v1 == 'colocate_async' and key.rl.mode == 'sync' and $warm_batches > 0
    then:
      - if: = $filters
        unused:
          trainer.v1.trainer_mode: with dynamic sampling, each step is simulated as synchronous
        else:
          - rl.oversample: = 1 + $warm_batches
  # verl counts the versions that a sample spans, which is one more than the steps that it lags.
  - if: = $v1 != 'sync' and first(key.rl.lookahead, key.rl.oversample) != None
    rl.staleness: = first(trainer.v1.sampler.max_off_policy_threshold, 8) - 1
    rl.on_stale: = first(trainer.v1.sampler.max_off_policy_strategy, 'drop')
    rl.partial_rollout: true
  - unmodelled:
      verl's own sampler is simulated; see rl.staleness and rl.on_stale: trainer.v1.sampler.custom_sampler.path
    harmless: trainer.v1.sampler.* trainer.v1.*_async.*
