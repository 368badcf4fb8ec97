# TRL's ModelConfig, and what scripts for Transformers commonly call the same.
defaults:
  $model: = first(model_name_or_path, model_name, model_path, model_id, config_name, model)
  $of_trl: >-
    = like(launch.program, 'trl:* sft*.py* dpo*.py* kto.py* grpo*.py* gspo*.py* reward*.py* orpo.py* cpo.py* bco.py* gkd.py*
    gold.py* ppo*.py* rloo*.py* online_dpo*.py* nash_md.py* xpo.py* prm.py* mpo*.py* distillation.py* tpo.py*')
    or like(launch.path, '*trl*') or has('use_peft packing num_generations max_completion_length dataset_text_field')
  gradient_checkpointing: = $of_trl
  bf16: = $of_trl and not fp16
  $dtype: = first(dtype, torch_dtype, 'float32' if $of_trl or bf16 or fp16 or $autocast != None else 'auto')
  $attention: = attn_implementation
  $lora_rank: = first(lora_r, lora_rank, 16) if use_peft or use_lora or lora_enable else None
  $lora_dropout: = first(lora_dropout, 0.05)
  $lora_targets: = first(items(lora_target_modules), items('q_proj v_proj'))
  $frozen_bits: = 4 if load_in_4bit or q_lora else 8 if load_in_8bit else None
  $alone: >-
    = has('launch.program') and not has('launch.launcher launch.per_node launch.config queue.*') and not like(launch.program,
    'trl:*')
rules:
  - write:
      gradient_checkpointing: = key.<role>.recompute == 'full'
      use_liger_kernel: = key.<role>.loss == 'fused'
takes: {role: training}
