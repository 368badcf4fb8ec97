# What both forms of ms-swift call the same.
defaults:
  tuner_type: = first(train_type, sft_type, $usual_tuner)
  lora_rank: 8
  lora_dropout: 0.05
  $model: = first(model, mcore_model, load, model_id_or_path)
  $lora_rank: = None if tuner_type == 'full' else lora_rank
  $lora_dropout: = lora_dropout
  $lora_targets: = items(target_modules)
  $trains_part: >-
    = not like(tuner_type, 'full lora lora_llm') or freeze_llm or freeze_parameters_ratio > 0 or has('freeze_parameters
    freeze_parameters_regex')
    or use_galore or lisa_activated_layers > 0
  $seq_len: = first(packing_length, max_length)
  $samples_are: = 'packed' if packing else 'joined' if padding_free else 'padded'
  rlhf_type: = 'dpo' if like(launch.program, '*:rlhf* rlhf.py*') else None
  $method: {by: "= first(rlhf_type, 'sft')", sft rm cpo orpo simpo: next-token, dpo kto: dpo, gkd: distillation}
  $teacher: = first(teacher_model, $model) if rlhf_type == 'gkd' else None
  # A pack holds both sequences of its pairs.
  $per_sample: = 2 if like(rlhf_type, 'dpo kto rm cpo orpo simpo') and not packing else 1
  $head: = rlhf_type == 'rm' or like(task_type, 'seq_cls embedding reranker')
  $own_nodes: = environ.NNODES
  $own_per_node: = environ.NPROC_PER_NODE
  $reward_model: = reward_model
  $turns: = first(max_turns, 2) if has('multi_turn_scheduler') else None
  beta: 0.04
  max_completion_length: 512
  vllm_gpu_memory_utilization: 0.9
  $prompt_limit: = max_length
  $total_limit: = vllm_max_model_len
  $sleeps: = sleep_level > 0
  $ahead: = async_generate
  $rounds: = first(max_resample_times, 3) + 1 if dynamic_sample else None
  $online_teacher: = teacher_model
rules:
  - unmodelled:
      the student's own generation is not simulated: lmbda seq_kd
    harmless: >-
      model_type model_name model_author system load_from_cache_file split_dataset_ratio *_plugins freeze_vit freeze_aligner
      *_lr vit_* max_pixels loss_scale agent_template use_hf truncation_strategy *thinking* num_labels problem_type
      init_weights merge_lora adapters columns streaming lazy_tokenize rpo_alpha sft_alpha *_weight add_version
      check_model use_logits_to_keep load_data_args load_args stop_words
