# Chat under tight targets (DistServe). `search` tries separate replicas for prefill and decode.
# As written, every replica does both and stalls its decoding for each prompt, as early vLLM did.
model: llama-2-13b
cluster:
  pools:
    - {node: dgx-a100, nodes: 1, usd_per_gpu_hour: 1.30}
serving:
  replicas: {engine: vllm, chunked_prefill: false, mixed_batches: false}
  requests:
    count: 2000
    per_s: 10
    prompt_tokens: {mean: 750, sigma: 0.8, cap: 2048}
    output_tokens: {mean: 200, sigma: 0.7, cap: 1024}
  targets: {ttft: 400 ms, tpot: 25 ms}
