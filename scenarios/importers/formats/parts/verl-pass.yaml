# The passes of a role of verl, whose settings start with `p`. The older `micro_batch_size` counts the sequences of all
# replicas together.
defaults:
  $<name>.dynamic: = first(<dynamic>, <usually_dynamic>)
  $<name>.stated: >-
    = first(<p>micro_batch_size_per_gpu, max(1, <p>micro_batch_size // max(1, $train_gpus // first(key.<role>.tp,
    key.rl.train.tp, 1)
    // first(key.<role>.pp, key.rl.train.pp, 1) // first(key.<role>.cp, key.rl.train.cp, 1))) if has('<p>micro_batch_size')
    else None)
  $<name>.sequences: = None if $<name>.dynamic else first($<name>.stated, <usual_sequences>)
  $<name>.tokens: >-
    = first(<p>max_token_len_per_gpu, <usual_tokens>, 16384) if $<name>.dynamic
    else first(<usual_tokens>, 16384) if $<name>.sequences == None else None
