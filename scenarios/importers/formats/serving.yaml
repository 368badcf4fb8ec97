# The command of vLLM or SGLang. That of a benchmark's client is under `bench.`, and what it printed under `result.`.
work: serving
spelling: --{replace($name, '_', '-')}
beside:
  bench: = like(launch.program, 'vllm:bench:serve* benchmark_serving.py* sglang.bench_serving')
defaults:
  tensor_parallel_size: = first(tp_size, tp, 1)
  pipeline_parallel_size: = first(pp_size, pp)
  data_parallel_size: = first(dp, 1)
  quantization: = q
  $path: = first(model, model_path, launch.argument if like(launch.program, 'vllm:serve:*') else None, result.model_id)
  $sglang: = like(first(launch.program, result.backend), 'sglang*')
  # vLLM's data-parallel ranks are replicas of a dense model, and attention groups of one with experts.
  $vllm_groups: = data_parallel_size if key.model.experts > 0 else 1
  $copies: = dp_size / $groups if $sglang else data_parallel_size / $vllm_groups
  # A checkpoint's name, or its family, usually tells how it is stored.
  $format_of_flag:
    by: = quantization
    "*fp4*": fp4
    "*awq* *gptq* *int4* *w4a16* *marlin*": int4
    "*fp8*": fp8
    "*int8* *w8a8*": int8
    else: null
  $format_of_name:
    by: = model_name(known($path))
    "*fp4*": fp4
    "*awq* *gptq* *int4* *w4a16* *marlin*": int4
    "*fp8* deepseek-v3* deepseek-r1 deepseek-r1-0* kimi-k2-*": fp8
    "*int8* *w8a8*": int8
    else: null
  $clients: = first(result.max_concurrency, bench.max_concurrency)
  $rate: = first(result.request_rate, None if bench.request_rate == 'inf' else bench.request_rate)
rules:
  - model: = model($path)
  - if: = $sglang
    then:
      # Its share of memory leaves out the workspace.
      - use: {part: sglang-engine, role: serving.replicas, gpus: tensor_parallel_size, workspace: "0.02"}
      - write:
          tensor_parallel_size: = key.serving.replicas.tp * first(key.serving.replicas.attention_dp, 1)
          ep_size: = key.serving.replicas.ep
          max_running_requests: = key.serving.replicas.max_sequences
          chunked_prefill_size: = key.serving.replicas.max_batched_tokens
    else:
      - use: {part: vllm-engine, role: serving.replicas}
      - serving.replicas.tp: = tensor_parallel_size
        serving.replicas.attention_dp: = $vllm_groups if $vllm_groups > 1 else None
        write:
          tensor_parallel_size: = key.serving.replicas.tp
          enable_expert_parallel: = True if key.serving.replicas.ep > 1 else None
          max_num_seqs: = key.serving.replicas.max_sequences
          max_num_batched_tokens: = key.serving.replicas.max_batched_tokens
      - if: = key.model.experts > 0
        serving.replicas.ep: = key.serving.replicas.tp * $vllm_groups if enable_expert_parallel or ep else None
        serving.replicas.expert_dispatch: >-
          = None if $vllm_groups == 1 else 'low-latency' if like(all2all_backend, 'deepep* pplx') else 'all-gather'
        serving.replicas.two_batch_overlap: = enable_dbo
        serving.replicas.redundant_experts: = first(eplb_config.num_redundant_experts, num_redundant_experts)
  - serving.replicas.pp: = pipeline_parallel_size
    $replica_gpus: >-
      = key.serving.replicas.tp * first(key.serving.replicas.attention_dp, 1) * first(key.serving.replicas.pp, 1)
    serving.replicas.gpus: = $replica_gpus * $copies
  - if: = not has('launch.program result.backend')
    about: serving.replicas.engine
    assume: The engine is taken to be vLLM. Change that with --set serving.replicas.engine=NAME.
  - if: = not has('launch.program')
    about: serving.replicas.tp
    assume: >-
      There is no launch command, so one replica on one GPU has the engine's defaults. Change that with --set
      serving.replicas.tp=N and the like, or put the command before the output.
  - if: = $format_of_flag != None
    serving.replicas.precision: = $format_of_flag
    else:
      - unused:
          quantization: give serving.replicas.precision
      - if: = like(model_name(known($path)), 'gpt-oss*')
        serving.replicas.expert_precision: fp4
        assume: >-
          By its name, the checkpoint is taken to be fp4. Change that with --set serving.replicas.expert_precision=bf16.
        else:
          - if: = $format_of_name != None
            serving.replicas.precision: = $format_of_name
            assume: >-
              By its name, the checkpoint is taken to be {$format_of_name}. Change that with --set
              serving.replicas.precision=bf16.

  - if: = not given('serving.requests.trace')
    then:
      - use: {part: request-lengths, key: prompt_tokens, total: total_input_tokens, flag: random_input, usual: "1024"}
      - use: {part: request-lengths, key: output_tokens, total: total_output_tokens, flag: random_output, usual: "256"}
      - serving.requests.count: = first(result.completed, bench.num_prompts, 1000)
      - if: = not given('serving.requests.per_s serving.requests.concurrency')
        then:
          - if: = $rate != None
            serving.requests.per_s: = $rate
            serving.requests.burstiness: = first(result.burstiness, bench.burstiness)
            unused:
              result.max_concurrency: a rate is simulated without a limit on concurrency
              bench.max_concurrency: a rate is simulated without a limit on concurrency
            else:
              - serving.requests.concurrency: = $clients
              - if: = not has('bench.* result.completed')
                serving.requests.concurrency: 32
                assume: >-
                  The file gives no load, so 32 clients send 1000 requests. Change that with --set serving.requests.per_s=X.
  - $all: = place_replicas(gpus=key.serving.replicas.gpus, nodes=nnodes)
  - use: launcher
  - if: = key.model.experts > 0
    search: serving.ep
  - search: serving.tp serving.pp serving.max_sequences serving.max_batched_tokens
    write:
      pipeline_parallel_size: = key.serving.replicas.pp
      data_parallel_size: = key.serving.replicas.gpus / key.serving.replicas.tp / key.serving.replicas.pp
    unmodelled:
      requests are limited only by the KV cache: max_model_len context_length
      list prefill and decode replicas in serving.replicas, each with its role: >-
        disaggregation_mode kv_transfer_config.kv_connector
      it is not there, so it is not read: launch.missing
      kernels have the engine's usual speed: attention_backend compilation_config* enable_torch_compile moe_runner_backend
      it has no key: >-
        enable_lora cpu_offload_gb decode_context_parallel_size=1 long_prefill_token_threshold num_scheduler_steps=1
        schedule_policy=fcfs schedule_conservativeness=1 scheduling_policy=fcfs max_prefill_tokens=16384 api_server_count=1
        hicache_storage_backend hicache_ratio stream_interval=1
    harmless: "*"
