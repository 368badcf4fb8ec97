# The config that Megatron Bridge saves with a checkpoint, or prints. Its blocks hold Megatron-LM's settings.
work: training
rename:
  comm_overlap.*: "*"
  model.*: "*"
  train.*: "*"
  optimizer.*: "*"
  ddp.*: "*"
  dist.*: "*"
  mixed_precision.*: "*"
  env_vars.*: environ.*
  seq_length: model.seq_length
defaults:
  seq_length: = first(dataset.seq_length, dataset.sequence_length, model.seq_length)
  world_size: >-
    = dataset.data_parallel_size * key.training.tp * key.training.pp * key.training.cp if has('dataset.data_parallel_size')
    else None
  num_experts: = num_moe_experts
  swiglu: = gated_linear_unit
  group_query_attention: = has('num_query_groups')
  untie_embeddings_and_output_weights: = not share_embeddings_and_output_weights
  padded_vocab_size: = None if should_pad_vocab else vocab_size
  params_dtype: = params_dtype._target_
  main_params_dtype: = main_params_dtype._target_
  exp_avg_dtype: = exp_avg_dtype._target_
  exp_avg_sq_dtype: = exp_avg_sq_dtype._target_
  attention_backend: {by: = items(attention_backend._args_), "1": flash, "2": fused, 3 4: unfused, else: auto}
  accumulate_allreduce_grads_in_fp32: = grad_reduce_in_fp32
  $off: false
rules:
  # The catalogue has the defaults of Bridge's performance recipes.
  - training.framework: megatron-bridge
    training.loss: whole
  - use: megatron-job
  - if: = key.training.ep > 1 and not moe_router_force_load_balancing
    training.routing_skew: 0.1
  - if: = like(peft._target_, '*lora* *dora*')
    training.lora_rank: = peft.dim
    training.lora_dropout: = peft.dropout
    then:
      - use: {part: lora-targets, targets: peft.target_modules}
  - harmless: "*"
