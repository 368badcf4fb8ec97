# axolotl's supervised and preference training.
work: training
files: {launch.config: accelerate, deepspeed: deepspeed}
rename:
  accelerate.deepspeed_config.*: accelerate.*
  fsdp_config.fsdp_*: fsdp_config.*
defaults:
  $seq_len: = sequence_len
  $method: {by: "= first(rl, 'sft')", sft orpo simpo: next-token, dpo ipo kto: dpo}
  $per_sample: = 2 if rl != None or reward_model else 1
  $head: = reward_model or process_reward_model
  $trains_part: = has('unfrozen_parameters lisa_n_layers spectrum_*')
  $samples_are: >-
    = 'packed' if sample_packing or has('pretraining_dataset*') else 'limit' if pad_to_sequence_len
    else 'joined' if batch_flattening == True else 'padded'
rules:
  - use: axolotl-model
  - use: {part: transformers-job, micro_batch: micro_batch_size}
  - if: = key.model.experts > 0 and (load_in_4bit or load_in_8bit) and not quantize_moe_experts
    about: training.dtypes.frozen
    warn: >-
      WITHOUT quantize_moe_experts THE EXPERTS MAY STAY IN 16 BITS, but here all weights are quantised. For the most that the
      job can need, add --set training.dtypes.frozen=bf16.
  - search: training.loss
    write:
      liger_fused_linear_cross_entropy: = key.training.loss == 'fused'
