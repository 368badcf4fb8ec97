# A script on the Trainer of Transformers, or on one of TRL's offline trainers.
work: training
files:
  launch.config: accelerate
  accelerate_config: accelerate
  deepspeed: deepspeed
  accelerate.deepspeed_config_file: deepspeed
  accelerate.deepspeed_config.deepspeed_config_file: deepspeed
  fsdp_config: fsdp_config
rename:
  accelerate.deepspeed_config.*: accelerate.*
  accelerate.fsdp_config.*: fsdp_config.*
  accelerate.fsdp_*: fsdp_config.*
  fsdp_config.fsdp_*: fsdp_config.*
  accelerate_config: launch.config
defaults:
  $trainer:
    by: = launch.program
    "*dpo* *mpo*": dpo
    "*kto* *bco*": kto
    "*orpo* *cpo* *simpo*": pairs
    "*reward* rm.py* *_rm.py*": reward
    "*prm*": classifier
    "tpo.py*": triples
    else: = 'distillation' if has('teacher_model*') else 'dpo' if has('max_prompt_length') and has('beta') else 'sft'
  $method: >-
    = 'dpo' if like($trainer, 'dpo kto') and not precompute_ref_log_probs else 'distillation' if $trainer == 'distillation'
    else 'next-token'
  $per_sample: = 2 if like($trainer, 'dpo kto pairs reward') else 3 if $trainer == 'triples' else 1
  $head: = like($trainer, 'reward classifier')
  $teacher: = teacher_model_name_or_path
  $seq_len: >-
    = first(max_length, max_seq_length, model_max_length, block_size, max_seq_len, 1024 if $of_trl and not
    written('max_length') else None)
  $samples_are: >-
    = 'packed' if packing or has('block_size') or like(launch.program, 'run_clm*') else 'joined' if padding_free else
    'padded'
  $most_samples: = max_train_samples
  $fused_loss: = $liger or first(loss_type, 'chunked_nll' if $of_trl and $trainer == 'sft' else None) == 'chunked_nll'
rules:
  - use: trl-model
  - use: transformers-job
  - if: = activation_offloading
    training.offload.activations: 1
  - if: = $trainer == 'kto'
    assume: >-
      KTO scores each sample with a mismatched completion too; here the two are a pair of DPO, and both get a backward pass.
  - unmodelled:
      the student's own generation is not simulated: lmbda seq_kd
    harmless: max_prompt_length *_weight *_alpha completion_only_loss assistant_only_loss packing_strategy eos_* pad_*
