# Conversations about long documents. Their contexts outgrow the GPUs' caches, and wait in a pool of host memory (Mooncake).
model: llama-3.1-70b
cluster:
  pools:
    - {node: dgx-a100, nodes: 4, usd_per_gpu_hour: 1.30}
serving:
  replicas: {tp: 8, engine: vllm, pool_cache: 1 TiB}
  routing: cache-aware
  requests:
    count: 1000
    per_s: 0.7
    prompt_tokens: {mean: 12000, sigma: 0.6, cap: 60000}
    output_tokens: {mean: 300, sigma: 0.7, cap: 2048}
    conversation: {turns: {mean: 5, sigma: 0.5}, think_time: {mean: 3 min, sigma: 0.7}, message_tokens: 200}
  targets: {ttft: 10 s, tpot: 100 ms}
