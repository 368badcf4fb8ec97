# A chat service on four GPUs, under targets for the first token and for each later one.
model: llama-3.1-8b
cluster:
  pools:
    - {node: dgx-h100, nodes: 1, usd_per_gpu_hour: 2.50}
serving:
  replicas: {gpus: 4, tp: 1, engine: vllm}
  requests:
    count: 10000
    per_s: 60
    prompt_tokens: {mean: 1024, sigma: 0.8, cap: 8192}
    output_tokens: {mean: 256, sigma: 0.7, cap: 2048}
  targets: {ttft: 500 ms, tpot: 50 ms}
