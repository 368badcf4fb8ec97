# DeepSeek-V3 decoding as its makers describe it: 144 H800s, 32 redundant experts, two overlapped micro-batches.
# Prompts come from the cache, so that only decoding counts.
model: deepseek-v3
cluster:
  pools:
    - {node: dgx-h100, gpu: h800, nodes: 18, usd_per_gpu_hour: 2}
serving:
  replicas:
    engine: sglang
    ep: 144
    redundant_experts: 32
    two_batch_overlap: true
    precision: fp8
    max_sequences: 128
  requests: {concurrency: 12672, count: 38016, prompt_tokens: 4500, shared_prefix: 4499, output_tokens: {mean: 1000, range: 0.5}}
