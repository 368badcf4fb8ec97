model: llama-3.1-70b
cluster:
  pools:
    - {node: dgx-h100, nodes: 8, usd_per_gpu_hour: 2.50}
serving:
  replicas: {engine: vllm}
  requests: {count: 10000, per_s: 50, prompt_tokens: {mean: 1024, sigma: 0.8}, output_tokens: {mean: 256, cap: 2048}}
  targets: {ttft: 1 s, tpot: 50 ms}
