# Prefill and decode replicas that follow the load together, by decode tokens a second (HeteroScale).
model: llama-3.1-8b
cluster:
  pools:
    - {node: dgx-a100, nodes: 2, usd_per_gpu_hour: 1.30}
serving:
  replicas:
    - {name: prefill, role: prefill, gpus: 10, engine: vllm}
    - {name: decode, role: decode, gpus: 6, engine: vllm}
  requests:
    duration: 2 h
    per_s: 20
    daily: {swing: 6, period: 2 h}
    prompt_tokens: {mean: 2048, sigma: 0.6, cap: 8192}
    output_tokens: {mean: 256, sigma: 0.7, cap: 2048}
  targets: {ttft: 1 s, tpot: 30 ms}
  autoscaling: {policy: decode-tokens, cool_down: 2 min, start_time: 1 min}
