# vLLM's arguments, whose names follow `p`. An absent one leaves the key to the engine.
takes: {role: rl.rollout, p: ""}
rules:
  - <role>.engine: vllm
    <role>.gpu_mem_util: = <p>gpu_memory_utilization
    <role>.max_sequences: = <p>max_num_seqs
    <role>.max_batched_tokens: = <p>max_num_batched_tokens
    <role>.graph_batch: = <p>max_cudagraph_capture_size
    <role>.enforce_eager: = <p>enforce_eager
    <role>.prefix_caching: = <p>enable_prefix_caching
    <role>.chunked_prefill: = False if <p>enable_chunked_prefill == False else None
    <role>.overlap_scheduling: = <p>async_scheduling
  - use: {part: precision, key: <role>.precision, setting: <p>dtype}
  - use: {part: precision, key: <role>.kv_precision, setting: <p>kv_cache_dtype}
  - if: = <p>kv_offloading_size > 0
    <role>.host_cache: "{<p>kv_offloading_size} GiB"
  - if: = <p>speculative_config.num_speculative_tokens > 0
    <role>.speculation.tokens: = <p>speculative_config.num_speculative_tokens
    <role>.speculation.drafter: = 'lookup' if like(<p>speculative_config.method, 'ngram* suffix') else None
    then:
      - if: = not like(<p>speculative_config.method, 'ngram* suffix eagle* *mtp')
        about: <role>.speculation.model
        assume: The drafter is taken to be one layer. For a whole model, add --set <role>.speculation.model=NAME.
