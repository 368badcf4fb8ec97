# The layout of a role of verl. An `absent` of None leaves it the policy's degrees.
takes: {absent: "1", etp: None}
rules:
  - if: = $megatron
    then:
      - use: {part: megatron-degrees, role: <role>, p: <worker>megatron., absent: <absent>, etp: <etp>}
    else:
      - <role>.cp: >-
          = <fsdp>ulysses_sequence_parallel_size if <fsdp>ulysses_sequence_parallel_size > 1
          else first(<worker>ulysses_sequence_parallel_size, <absent>)
        <role>.shard_size: >-
          = <fsdp>fsdp_size if <fsdp>fsdp_size > 0 and <fsdp>fsdp_size < $train_gpus
          else $train_gpus if '<role>' == 'rl.critic' and key.rl.train.shard_size != None else None
        <role>.prefetch: = True if <fsdp>forward_prefetch else None
