# The size of a role's pass, in sequences or in tokens for each GPU, and of its passes without backward.
takes: {role: rl.train, padding: None, forward: None, sequences: None, tokens: None}
rules:
  - if: = given('<role>.micro_batch') or (not given('<role>.micro_batch_tokens') and <tokens> == None)
    <role>.micro_batch: = <sequences>
    <role>.padding: = <padding>
    else:
      - <role>.micro_batch_tokens: = <tokens>
  - <role>.forward_batch_factor: = <forward>
