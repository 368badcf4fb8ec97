# Megatron's parallel degrees, whose names follow `p`. An `absent` of None leaves a role those of the trainer.
takes: {role: training, p: "", absent: "1", etp: None}
rules:
  - <role>.tp: = first(<p>tensor_model_parallel_size, <absent>)
    <role>.pp: = first(<p>pipeline_model_parallel_size, <absent>)
    <role>.cp: = first(<p>context_parallel_size, <absent>)
    <role>.ep: = first(<p>expert_model_parallel_size, <absent>)
    <role>.sequence_parallel: = <p>sequence_parallel
  - if: = key.model.experts > 0
    <role>.etp: = first(<p>expert_tensor_parallel_size, <etp>)
  - if: = key.<role>.cp > 1 and has('<p>cp_comm_type')
    <role>.cp_mode: = 'all-to-all' if items(<p>cp_comm_type) == ['a2a'] else 'ring'
    then:
      - if: = items(<p>cp_comm_type) != ['a2a'] and items(<p>cp_comm_type) != ['p2p']
        unused:
          <p>cp_comm_type: simulated as a ring
