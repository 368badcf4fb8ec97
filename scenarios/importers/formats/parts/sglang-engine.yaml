# SGLang's arguments, whose names follow `p`. Its tensor-parallel size counts all `gpus` of a stage, also under
# data-parallel attention, and its limits are for all attention groups together.
takes: {role: rl.rollout, p: "", workspace: "0"}
defaults:
  <p>dp_size: = first(<p>data_parallel_size, <p>dp, 1)
  <p>ep_size: = first(<p>expert_parallel_size, <p>ep)
  $groups: = <p>dp_size if <p>enable_dp_attention else 1
  $deepep: = like(<p>moe_a2a_backend, 'deepep* mooncake') or <p>enable_deepep_moe
rules:
  - if: = not given('<role>.tp') and <gpus> % $groups != 0
    refuse:
      <p>dp_size: the data-parallel size must divide the tensor-parallel size
  - <role>.engine: sglang
    <role>.tp: = <gpus> / $groups
    <role>.attention_dp: = $groups if $groups > 1 else None
    <role>.gpu_mem_util: >-
      = min(round(<p>mem_fraction_static + <workspace>, 3), max(1, <p>mem_fraction_static)) if has('<p>mem_fraction_static')
      else <p>mem_fraction_static
    <role>.max_sequences: = max(1, <p>max_running_requests // $groups) if <p>max_running_requests > 0 else None
    <role>.max_batched_tokens: = <p>chunked_prefill_size // $groups if <p>chunked_prefill_size > 0 else None
    <role>.chunked_prefill: = False if <p>chunked_prefill_size <= 0 else None
    <role>.graph_batch: = <p>cuda_graph_max_bs
    <role>.kv_cache_tokens: = <p>max_total_tokens
    <role>.prefix_caching: = not <p>disable_radix_cache
    <role>.enforce_eager: = <p>disable_cuda_graph
    <role>.overlap_scheduling: = not <p>disable_overlap_schedule
    <role>.mixed_batches: = True if <p>enable_mixed_chunk else None
  - if: = key.model.experts > 0
    <role>.ep: = <p>ep_size if <p>ep_size > 1 else <gpus> if <p>enable_ep_moe or $deepep else None
    <role>.expert_dispatch: = None if $groups == 1 else 'low-latency' if $deepep else 'all-gather'
    <role>.two_batch_overlap: = <p>enable_two_batch_overlap
    <role>.redundant_experts: = <p>ep_num_redundant_experts
  - use: {part: precision, key: <role>.precision, setting: <p>dtype}
  - use: {part: precision, key: <role>.kv_precision, setting: <p>kv_cache_dtype}
  - if: = <p>enable_hierarchical_cache and <p>hicache_size > 0
    <role>.host_cache: "{<p>hicache_size * <gpus>} GB"
    else:
      - if: = <p>enable_hierarchical_cache
        unused:
          <p>enable_hierarchical_cache: give <role>.host_cache
  - if: = <p>speculative_algorithm != None
    <role>.speculation.tokens: = first(<p>speculative_num_steps, 3)
    <role>.speculation.drafter: = 'lookup' if <p>speculative_algorithm == 'ngram' else None
    under: <p>
    unmodelled:
      a chain of drafts is simulated, not a tree: speculative_eagle_topk=1
    harmless: speculative_num_draft_tokens
