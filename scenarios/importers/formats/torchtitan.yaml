# torchtitan: a function of a `config_registry.py`, the JSON that it dumps, or the TOML of releases up to 0.2.
work: training
spelling: "{'' if has('launch.config_file') else '--'}{$name}"
rename:
  model_spec.name: model.name
  model_spec.flavor: model.flavor
  model_spec.0: model.flavor
  # Older layouts have these in [training] or [experimental].
  experimental.custom_*: custom.*
  experimental.*: parallelism.*
  training.data_parallel_degree: parallelism.data_parallel_shard_degree
  training.data_parallel_*: parallelism.data_parallel_*
  training.tensor_parallel_*: parallelism.tensor_parallel_*
  training.context_parallel_*: parallelism.context_parallel_*
  training.pipeline_parallel_*: parallelism.pipeline_parallel_*
  training.enable_async_tensor_parallel: parallelism.enable_async_tensor_parallel
  training.disable_loss_parallel: parallelism.disable_loss_parallel
  training.fsdp_reshard_after_forward: parallelism.fsdp_reshard_after_forward
  training.batch_size: training.local_batch_size
  training.compile: compile.enable
  training.fp8_linear: float8.enable_float8_linear
  training.enable_float8_linear: float8.enable_float8_linear
defaults:
  model.name: = first(launch.python, module, environ.MODULE, 'llama3')
  model.flavor: = None if has('launch.python') else 'debugmodel'
  parallelism.data_parallel_replicate_degree: 1
  parallelism.pipeline_parallel_first_stage_less_layers: 1
  parallelism.pipeline_parallel_last_stage_less_layers: 1
  parallelism.fsdp_reshard_after_forward: default
  # Batches count tokens since August 2026, and sequences before.
  $by_tokens: = has('training.num_tokens_* training.max_context_length')
  $python: = has('launch.python model_spec.model.*') or $by_tokens
  $masked: = like(model.flavor, '*_flex *_flex_attn *_varlen *_varlen_attn *_irope')
  $flavor: "{model.name}:{capture(model.flavor, '^(.*)_(flex|varlen|irope)') if $masked else model.flavor}"
  $shape:
    by: = $flavor
    llama2:7b: llama-2-7b
    llama2:13b: llama-2-13b
    llama2:70b: llama-2-70b
    llama3:debugmodel: {layers: 6, hidden: 256, ffn_hidden: 768, heads: 16, vocab: 2048, gated_mlp: true}
    llama3:1b: llama-3.2-1b
    llama3:3b: llama-3.2-3b
    llama3:8b: llama-3.1-8b
    llama3:70b: llama-3.1-70b
    llama3:405b: llama-3.1-405b
    llama4:17bx16e: llama-4-scout
    llama4:17bx128e: llama-4-maverick
    qwen3:[0-9]*: = known_model(replace($flavor, ':', '-'))
    qwen3_5:[0-9]*: = known_model(replace($flavor, '_5:', '.5-'))
    deepseek_v3:16b: deepseek-v2-lite
    deepseek_v3:236b: {base: deepseek-v3, layers: 60, hidden: 5120, ffn_hidden: 12288, vocab: 102400, experts: 160, top_k: 6,
                       expert_ffn_hidden: 1536, shared_experts: 2, dense_layers: 1, expert_node_limit: 3}
    deepseek_v3:671b: deepseek-v3
    gpt_oss:20b: gpt-oss-20b
    gpt_oss:120b: gpt-oss-120b
    kimi*:kimi-k2.5: kimi-k2.5
    kimi*:moonlight*: moonlight-16b-a3b
    else: null
  $shards: = None if parallelism.data_parallel_shard_degree == -1 else parallelism.data_parallel_shard_degree
  $copies: = parallelism.data_parallel_replicate_degree
  $own_per_node: = environ.NGPU
  $schedule: = replace(first(parallelism.pipeline_parallel_schedule, '1F1B'), '_', '')
  $usual_parts: = 1 if like($schedule, '1f1b gpipe') else 2
  $slots: >-
    = key.model.layers + parallelism.pipeline_parallel_first_stage_less_layers +
    parallelism.pipeline_parallel_last_stage_less_layers
  # A pipeline cuts the local batch into micro-batches: by their size, or in older versions by their number.
  $local_batch: >-
    = key.training.micro_batch * (first(parallelism.num_pp_microbatches, 1) if key.training.pp > 1 else 1) if $by_tokens
    else first(training.local_batch_size, 8)
  $micro_batches: >-
    = first(parallelism.pipeline_parallel_microbatches, $local_batch if has('parallelism.pipeline_parallel_microbatch_size')
    or not $old_layout else key.training.pp)
  $old_layout: >-
    = not like(spelled('parallelism.pipeline_parallel_degree'), 'parallelism.* --parallelism.*') and
    has('parallelism.pipeline_parallel_degree')
  $checkpointing: >-
    = first(activation_checkpoint.mode, 'memory_budget' if has('activation_checkpoint.memory_budget') else
    activation_checkpoint,
    'none' if written('activation_checkpoint') else 'full' if has('activation_checkpoint.preserve_rng_state')
    and not written('activation_checkpoint.force_recompute_mm_shapes_by_fqns') else 'selective')
  $mode: {by: = $checkpointing, none: none, selective*: selective, full*: full, memory*: memory_budget}
  $by_layer: = $mode == 'selective' and first(activation_checkpoint.selective_ac_option, 'op' if $python else 2) != 'op'
  $converters: "{model.converters} {model_spec.converters.0} {model_spec.converters.1}"
  $fp8: >-
    = float8.enable_float8_linear or like($converters, '*float8* *mx*') or has('model_spec.model.*_torchao_config*
    model_spec.model.*.recipe_name')
rules:
  - use: launcher
  - if: = not given('model model.base model.layers')
    model: = $shape
    then:
      - if: = $shape == None
        refuse:
          model.flavor: >-
            the shape of '{replace($flavor, ':', ' ')}' is not known; add --set model=NAME or the path of a config.json
      - if: = $masked
        unused:
          model.flavor: attention is simulated over whole sequences
  - training.framework: torchtitan
    training.seq_len: = first(training.max_context_length, training.seq_len, 2048)
    training.tp: = first(parallelism.tensor_parallel_degree, 1)
    training.pp: = first(parallelism.pipeline_parallel_degree, 1)
    training.cp: = first(parallelism.context_parallel_degree, 1)
    training.ep: = parallelism.expert_parallel_degree
    training.sequence_parallel: = parallelism.enable_sequence_parallel
    training.tp_overlap: >-
      = (parallelism.enable_async_tensor_parallel or compile.enable_async_tensor_parallel) and key.training.tp > 1
    training.mtp: = model_spec.num_mtp_layers
  - if: = key.training.ep > 1
    training.etp: = first(parallelism.expert_tensor_parallel_degree, 1)
    training.dispatch: >-
      = 'deepep' if like(first(parallelism.expert_parallel_comm_backend, model_spec.moe_comm_backend), 'deepep hybridep')
      else None
  - if: = key.training.cp > 1 and first(parallelism.context_parallel_rotate_method, 'allgather') == 'allgather'
    about: training.cp_mode
    assume: Context parallelism gathers keys and values at once; it is simulated as a ring.
  - $dp: >-
      = place_job(gpus=first($shards * $copies * key.training.tp * key.training.pp * key.training.cp, $gpus),
      nodes=$nodes if $shards == None else None, per_node=$per_node, replicas=$copies)

  - if: >-
      = not $by_tokens and key.training.pp > 1 and not has('parallelism.pipeline_parallel_microbatch_size') and $local_batch
      % $micro_batches != 0
    refuse:
      training.local_batch_size: got {$local_batch}; expected a multiple of the {$micro_batches} micro-batches
  - training.micro_batch: >-
      = max(1, first(training.num_tokens_per_microbatch_per_dp_rank, 16384) // key.training.seq_len) if $by_tokens
      else $local_batch if key.training.pp == 1 else first(parallelism.pipeline_parallel_microbatch_size, $local_batch /
      $micro_batches)
    training.global_batch: >-
      = training.num_tokens_per_train_step // key.training.seq_len if training.num_tokens_per_train_step > 0
      else training.global_batch_size if training.global_batch_size > 0 else $local_batch * $dp
    training.tokens: = first(training.steps, 10000) * key.training.global_batch * key.training.seq_len
  - if: = key.training.pp > 1 and key.training.global_batch > $local_batch * $dp
    assume: torchtitan drains the pipeline after each local batch; the step is simulated as one pipeline.
  - if: = not has('training.steps')
    about: training.tokens
    assume: The file gives no steps, so the run has torchtitan's default of 10000. Change that with --set training.tokens=N.

  - if: = key.training.pp > 1
    training.schedule:
      by: = $schedule
      1f1b interleaved1f1b flexibleinterleaved1f1b interleavedzerobubble: 1f1b
      gpipe loopedbfs: gpipe
      zbvzerobubble dualpipev: zbv
    then:
      - if: = like($schedule, 'interleavedzerobubble dualpipev')
        unused:
          parallelism.pipeline_parallel_schedule: simulated as {key.training.schedule}
      - if: = not given('training.virtual_stages training.schedule')
        training.stage_layers: >-
          = parts_from(items(parallelism.pipeline_parallel_split_points), key.model.layers)
          if len(items(parallelism.pipeline_parallel_split_points)) > 0
          else even_parts(key.model.layers, first(divide_up($slots, parallelism.pipeline_parallel_layers_per_stage),
          key.training.pp * $usual_parts),
          parallelism.pipeline_parallel_first_stage_less_layers, parallelism.pipeline_parallel_last_stage_less_layers)
        training.virtual_stages: = divide_up(len(key.training.stage_layers), key.training.pp)
    else:
      - moot: parallelism.pipeline_parallel_*

  - if: = $dp % $copies != 0
    refuse:
      parallelism.data_parallel_replicate_degree: >-
        got {$copies}, but the GPUs leave a data-parallel degree of {$dp}; use a divisor, or other nodes
  # A pipeline keeps parameters gathered by default, and reduces gradients only after its last micro-batch.
  - $shard_ranks: = $dp / $copies * key.training.cp
    training.zero: >-
      = 0 if $copies > 1 and $shard_ranks == 1 else 1 if key.training.pp > 1 and parallelism.fsdp_reshard_after_forward !=
      'always'
      else 2 if parallelism.fsdp_reshard_after_forward == 'never' else 3
    training.shard_size: = $shard_ranks if $copies > 1 and $shard_ranks > 1 else None
  - if: = training.enable_cpu_offload
    training.offload.optimizer: 1
    training.offload.parameters: = 1 if key.training.zero == 3 else None

  - training.recompute: = 'full' if $by_layer else 'selective' if $mode == 'memory_budget' else $mode
  - if: = $by_layer
    training.recompute_layers: >-
      = max(1, key.model.layers // key.training.pp // first(key.training.virtual_stages, 1) //
      first(activation_checkpoint.selective_ac_option, 2))
  - if: = $mode == 'memory_budget'
    unused:
      activation_checkpoint.mode: simulated as selective per-op
      activation_checkpoint.memory_budget: simulated as selective per-op
  - training.precision:
      by: = 'fp4' if like($converters, '*fp4*') else 'fp8' if $fp8 else first(training.mixed_precision_param, 'bfloat16')
      bfloat16: bf16
      float32: fp32
      fp8: fp8
      fp4: fp4
    training.fp32_grad_reduce: = first(training.mixed_precision_reduce, 'float32') == 'float32'
    training.compile: = compile.enable and like(items(first(compile.components, 'model')), 'model')
    training.loss: = 'chunked' if like(loss, 'chunked*') or has('loss.num_chunks') else None
    training.cuda_graphs: = $by_tokens and not training.disable_cuda_graphs and key.training.pp == 1
    training.routing_skew: = 0 if debug.moe_force_load_balance else None
    training.optimizer: = 'muon' if like(optimizer, '*muon*') else None
  - if: = training.dtype == 'bfloat16'
    training.dtypes.weights: bf16
    training.dtypes.moments: bf16
  - if: = like(key.training.precision, 'fp8 fp4')
    unmodelled:
      FP8 is simulated in one way, for all of the layers' GEMMs: float8.* mx.* quantize.*
    else:
      - unused:
          model.converters: not recognised
  - if: = compile.enable and not key.training.compile
    unused:
      compile.components: compiling only these is not modelled
  - if: = key.model.experts > 0
    search: training.ep
  - search: training.tp training.cp training.recompute training.micro_batch
    write:
      parallelism.tensor_parallel_degree: = key.training.tp
      parallelism.context_parallel_degree: = key.training.cp
      parallelism.expert_parallel_degree: = key.training.ep
      parallelism.data_parallel_shard_degree: = None if $shards == None else key.training.dp / $copies
      training.local_batch_size: = None if $by_tokens else key.training.micro_batch * $local_batch / $micro_batch_as_written
      training.global_batch_size: >-
        = None if $by_tokens or not changed('training.micro_batch training.dp') else key.training.global_batch
      training.num_tokens_per_microbatch_per_dp_rank: >-
        = key.training.micro_batch * key.training.seq_len if $by_tokens else None
      training.num_tokens_per_train_step: >-
        = key.training.global_batch * key.training.seq_len if $by_tokens and changed('training.micro_batch training.dp') else
        None
      activation_checkpoint.mode: = None if $by_tokens else key.training.recompute
      activation_checkpoint: >-
        = None if not $by_tokens else 'None' if key.training.recompute == 'none'
        else 'FullAC.Config()' if key.training.recompute == 'full' else 'SelectiveAC.Config()'
    $micro_batch_as_written: = key.training.micro_batch
    unmodelled:
      this choice of kernel is not modelled: >-
        optimizer.implementation=fused optimizer.fused=true model.norm_type=rmsnorm compile.backend=inductor
        parallelism.enable_compiled_autograd training.deterministic debug.deterministic model.use_flex_attn
      this order of work is not modelled: >-
        optimizer.early_step_in_backward parallelism.disable_loss_parallel activation_checkpoint.early_stop
        parallelism.pipeline_parallel_schedule_csv parallelism.module_fqns_per_model_part fault_tolerance.enable
        parallelism.context_parallel_load_balancer=headtail
      give reliability.checkpoint instead: checkpoint.enable checkpoint.enable_checkpoint
      validation is not simulated: validation.enable validation.enabled validator.enable
      simulated as Adam: optimizer.name=AdamW
      other code is not read: custom.* job.custom_config_module override.imports
    harmless: >-
      job.* profil* metrics* checkpoint* lr_scheduler* comm.* validat* memory_estimation.* debug* fault_tolerance.*
      optimizer*
      model.*_path model.print_* training.dataset* training.warmup_steps training.max_norm training.gc_* training.seed
      activation_checkpoint.* training.dataloader.* dataloader* tokenizer* loss.* hf_assets_path dump_folder model_spec*
      training
      parallelism compile parallelism.spmd_backend float8.* mx.* quantize.* training.*float8*
  - if: = launch.dump or has('model_spec.model.*')
    harmless: "*"
