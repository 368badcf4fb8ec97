# How long an RL run is, its validation, and dynamic sampling. It needs the batch.
defaults:
  $rl_steps: null
  $epochs: 1
  $dataset_prompts: null
  $logged_steps: null
  $validation_period: null
  $validation_prompts: null
  $validation_rollouts: null
  # With dynamic sampling: the most rounds for a batch, or 0 for no limit; and the prompts of a round.
  $rounds: null
  $round_prompts: = key.rl.prompts_per_step
  $prompts: = first(key.rl.dataset_prompts, $dataset_prompts)
  # The run ends at the first limit that it meets. A million steps or more are how configs say that only the epochs end it.
  $limit: >-
    = min($rl_steps // 1 if known($rl_steps) >= 1 else None,
    divide_up(known($epochs) * max(1, $prompts // key.rl.prompts_per_step), 1) if $prompts > 0 else None)
rules:
  - rl.steps: = $limit if $limit < 1e6 else first($logged_steps, 10)
    rl.sampled_steps: = max(10, min(1e5 // (key.rl.prompts_per_step * key.rl.rollouts_per_prompt), 50))
  - if: = not given('rl.steps') and not $limit < 1e6
    about: rl.steps
    assume: >-
      THE LENGTH OF THE RUN IS UNKNOWN, so its time and cost are those of {key.rl.steps}
      steps.{' A million steps or more are taken for no limit.' if $limit != None else ''} Give it with --set rl.steps=N, or
      import
      with --set rl.dataset_prompts=N to count the epochs.
  - if: = known($validation_period) > 0
    then:
      - if: = $validation_prompts > 0 or given('rl.validation.prompts')
        rl.validation.every: = $validation_period
        rl.validation.prompts: = $validation_prompts
        rl.validation.rollouts_per_prompt: = $validation_rollouts
        else:
          - unused:
              <period>: the file does not count the prompts of validation; add --set rl.validation.prompts=N
  - if: = $rounds != None
    rl.budget.policy: dapo
    rl.budget.dapo.round_prompts: = $round_prompts
    rl.budget.max_rounds: = min($rounds, 1000) if $rounds > 0 else 1000
    about: rl.pass_rate
    assume: Dynamic sampling takes as many rounds as the pass rates make it. Give yours with --set rl.pass_rate=...
takes: {period: eval_steps}
