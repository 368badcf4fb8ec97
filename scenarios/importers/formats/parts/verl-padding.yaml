# Without `use_remove_padding`, FSDP runs on the limits of prompt and response.
defaults:
  $<name>.pads: = not first(<worker>megatron.use_remove_padding if $megatron else <model>use_remove_padding, True)
rules:
  - use:
      part: rl-pass
      role: <role>
      sequences: $<name>.sequences
      tokens: $<name>.tokens
      padding: ('cap' if $<name>.pads else 'none')
      forward: <forward>
  - if: = $<name>.pads and key.<role>.micro_batch == None
    unused:
      <model>use_remove_padding: passes that are filled by tokens are simulated without padding
  # Prompts are padded to their limit only if their lengths vary.
  - if: = key.<role>.padding == 'cap' and key.rl.prompt_tokens.mean < data.max_prompt_length
    rl.prompt_tokens.sigma: 0.3
    rl.prompt_tokens.cap: = data.max_prompt_length
  - if: >-
      = key.<role>.micro_batch != None and not has('<model>use_remove_padding') and not $megatron and '<role>' !=
      'rl.reference'
    about: <role>.padding
    assume: >-
      Padding is removed, as in recent verl. Older releases default to keeping it: for those, add
      {'actor_rollout_ref.' if '<role>' == 'rl.train' else ''}<model>use_remove_padding=False to the command.
