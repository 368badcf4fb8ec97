# Which stack a command or a config belongs to. The first format whose sign holds is taken; of a script's commands,
# that of the earliest format. One without a table is refused by its name. See docs/formats.md.

# Commands that start a job, besides Python files and modules.
programs: >-
  swift megatron llamafactory-cli lmf axolotl trl vllm sglang vllm-openai* run_train.sh tune litgpt xtuner composer
  trtllm-serve lmdeploy text-generation-launcher colossalai automodel nemo autotrain paddleformers-cli msrun

# Configs that belong to another file's job.
companions:
  deepspeed: = has('zero_optimization.* train_micro_batch_size_per_gpu')
  accelerate: = has('distributed_type compute_environment')
  model: = has('architectures') or (has('model_type') and not has('base_model* model model_name_or_path'))

formats:
  # These share flags or settings with a stack that is read.
  - stack: EasyR1
    sign: = has('worker.actor.*')
  - stack: SkyRL
    sign: = like(launch.program, 'skyrl*') or has('trainer.policy.model.path')
  - stack: ROLL
    sign: = has('actor_train.* actor_infer.*')
  - stack: prime-rl
    sign: = has('orchestrator.* trainer_gpu_ids')
  - stack: Open Instruct
    sign: = has('dataset_mixer_list num_unique_prompts_rollout num_learners_per_node')
  - stack: Megatron-RL
    sign: = like(launch.program, 'train_rl.py*') or has('perform_rl_step grpo_group_size model_args.perform_rl_step')
  - stack: MindSpeed, for Ascend NPUs
    sign: = like(launch.program, 'msrun* posttrain_gpt.py*') or has('use_fused_rmsnorm use_fused_rotary_pos_emb use_mc2')
  - stack: GPT-NeoX
    sign: = like(launch.program, 'deepy.py*') or has('pipe_parallel_size')
  - stack: NeMo Framework
    sign: = like(launch.program, 'nemo nemo:* megatron_gpt_*') or has('exp_manager.* model.mcore_gpt')
  - stack: NeMo Automodel
    sign: = like(launch.program, 'automodel*') or has('step_scheduler.*')
  - stack: torchtune
    sign: = like(launch.program, 'tune:*') or has('model._component_ checkpointer._component_')
  - stack: nanotron
    sign: = has('tokens.batch_accumulation_per_replica parallelism.tp_mode')
  - stack: LLM Foundry
    sign: = like(launch.program, 'composer*') or has('global_train_batch_size device_train_microbatch_size')
  - stack: LitGPT
    sign: = like(launch.program, 'litgpt*') or has('train.lr_warmup_steps')
  - stack: MaxText
    sign: = like(launch.path, '*maxtext*') or has('ici_fsdp_parallelism per_device_batch_size')
  - stack: XTuner
    sign: = like(launch.program, 'xtuner*')
  - stack: Colossal-AI
    sign: = like(launch.program, 'colossalai*') or like(plugin, 'gemini* zero2* 3d')
  - stack: PaddleNLP
    sign: = like(launch.program, 'paddle*') or (has('tensor_parallel_degree') and has('sharding'))
  - stack: VeOmni
    sign: = has('model.model_path') and has('train.data_parallel_mode')
  - stack: a Megatron-LM model other than a language model's decoder
    sign: >-
      = like(launch.program, 'pretrain_bert* pretrain_t5* pretrain_vlm* pretrain_vision* pretrain_mimo* pretrain_retro*')
      or has('vision_model_type model_args.bert_no_binary_head model_args.decoder_seq_length')
    remedy: only GPT-style and hybrid models can be simulated
  - stack: Megatron Bridge
    sign: = has('recipe model_recipe_name') or like(launch.program, 'run_recipe.py*')
    remedy: its recipes are programs. Import the run_config.yaml of a checkpoint, or a log that has the config

  - stack: verl
    table: verl
    sign: = has('actor_rollout_ref.*')
  - stack: verl
    table: verl-sft
    sign: = like(launch.program, '*verl.trainer.*sft_trainer*') or has('model.partial_pretrain')
  - stack: NeMo RL
    table: nemo-rl
    sign: = has('grpo.* ppo.* distillation.*') or like(launch.parents, '*grpo* *dapo* *ppo* *distillation*')
  - stack: NeMo RL
    table: nemo-rl-sft
    sign: = (has('sft.* dpo.* rm.*') and has('policy.*')) or like(launch.parents, 'sft* dpo* rm*')
  - stack: NeMo RL
    table: nemo-rl
    sign: = has('policy.model_name') or (has('launch.parents') and has('policy.* cluster.*'))
  - stack: AReaL
    table: areal
    sign: = has('gconfig.*') or (has('rollout.backend') and has('actor.backend'))
  - stack: AReaL
    table: areal-sft
    sign: = has('train_dataset.batch_size') and has('actor.path model.path')
  - stack: OpenRLHF
    table: openrlhf
    sign: = like(launch.program, 'openrlhf.cli.train_ppo* train_ppo_ray.py*') or has('vllm_num_engines vllm.num_engines')
  - stack: OpenRLHF
    table: openrlhf-sft
    sign: = like(launch.program, 'openrlhf.cli.train_*') or (has('pretrain') and has('micro_train_batch_size'))
  - stack: slime
    table: slime-sft
    sign: = has('rollout_batch_size') and loss_type == 'sft_loss'
  - stack: slime
    table: slime
    sign: = has('rollout_batch_size') and has('hf_checkpoint num_layers actor_num_nodes')
  - stack: ms-swift
    table: swift-megatron-rl
    sign: = like(rlhf_type, 'grpo') and (like(launch.program, 'megatron:*') or has('micro_batch_size global_batch_size'))
  - stack: ms-swift
    table: swift-megatron
    sign: >-
      = like(launch.program, 'megatron:sft* megatron:pt* megatron:rlhf*') or like(launch.path, '*/_megatron/*')
      or (has('model mcore_model') and has('dataset') and has('micro_batch_size global_batch_size') and not
      has('num_layers'))
  - stack: ms-swift
    table: swift-rl
    sign: = like(rlhf_type, 'grpo ppo')
  - stack: ms-swift
    table: swift
    sign: >-
      = like(launch.program, 'swift:sft* swift:pt* swift:rlhf*') or like(launch.path, '*swift/cli/* swift.cli.*')
      or has('tuner_type train_type sft_type rlhf_type')
  - stack: axolotl
    table: axolotl-rl
    sign: = has('base_model') and like(rl, 'grpo gdpo')
  - stack: axolotl's energy-based fine-tuning
    sign: = has('base_model') and rl == 'ebft' and not has('trl.*')
  - stack: axolotl
    table: axolotl-rl
    sign: = has('base_model') and rl == 'ebft'
  - stack: axolotl
    table: axolotl
    sign: >-
      = like(launch.program, 'axolotl:train* axolotl.cli.train*')
      or (has('base_model') and has('sequence_len datasets* adapter') and not like(launch.program, 'axolotl*'))
  - stack: LLaMA-Factory's PPO
    sign: = stage == 'ppo' and has('finetuning_type')
  - stack: LLaMA-Factory
    table: llama-factory-v1
    sign: = has('model') and has('train_dataset') and has('model_class cutoff_len')
  - stack: LLaMA-Factory
    table: llama-factory
    sign: >-
      = like(launch.program, 'llamafactory-cli:train* lmf:train*')
      or (has('finetuning_type cutoff_len') and has('stage do_train per_device_train_batch_size') and not
      like(launch.program, 'llamafactory-cli:* lmf:*'))
  - stack: torchtitan
    table: torchtitan
    sign: >-
      = has('launch.python model_spec.flavor model.flavor parallelism.* training.local_batch_size training.seq_len')
      or like(launch.program, 'torchtitan.train* run_train.sh*')
  - stack: Megatron Bridge
    table: megatron-bridge
    sign: = like(_target_, 'megatron.bridge.*') or (has('model.num_layers') and has('train.micro_batch_size'))
  - stack: Megatron-LM
    table: megatron
    sign: >-
      = has('num_layers encoder_num_layers hidden_size tensor_model_parallel_size MODEL_ARGS.* language_model.num_layers')
      and not has('model_name_or_path')
  - stack: TRL's asynchronous GRPO
    sign: = like(launch.program, 'async_grpo.py*')
  - stack: TRL
    table: trl-rl
    sign: >-
      = has('model_name_or_path model_name')
      and (has('num_generations max_completion_length use_vllm num_ppo_epochs reward_funcs') and not has('teacher_model*')
      or like(launch.program, '*grpo* *gspo* *rloo* *online_dpo* nash_md* xpo* ppo* sdft.py* sdpo.py* ssd.py*'))
  - stack: Transformers
    table: transformers
    sign: >-
      = has('model_name_or_path model_name model_path model_id config_name')
      and has('per_device_train_batch_size gradient_accumulation_steps num_train_epochs max_steps dataset_name output_dir')
      and not has('adapter_name_or_path export_dir')
      or like(launch.program, 'trl:sft* trl:dpo* trl:kto* trl:reward*') or has('per_device_train_batch_size')
  - stack: Megatron-LM
    table: megatron
    sign: = like(launch.program, 'pretrain_gpt.py*') or (has('micro_batch_size') and has('seq_length global_batch_size'))
  - stack: vLLM or SGLang
    table: serving
    sign: >-
      = like(launch.program, 'vllm:serve* vllm.entrypoints.*api_server vllm-openai* sglang.launch_server sglang:serve*')
      or has('result.*')

  - stack: a server other than vLLM and SGLang
    sign: = like(launch.program, 'trtllm-serve* lmdeploy* text-generation-launcher* swift:deploy*')
    remedy: write a scenario with a serving block, from `rehearse init chat-service`
  - stack: a tool that does not train
    sign: >-
      = like(launch.program, 'swift:* megatron:* llamafactory-cli:* lmf:* axolotl:* trl:*') or has('export_dir
      infer_backend')
    remedy: import the command or the config that starts training
  - stack: DeepSpeed or accelerate alone
    sign: = has('zero_optimization.* train_micro_batch_size_per_gpu distributed_type')
    remedy: it names no model. Import it together with the command or the config that starts training
  - stack: a job whose config is missing
    sign: = has('launch.missing')
    remedy: import the script in its own folder, or give the config as a further file
