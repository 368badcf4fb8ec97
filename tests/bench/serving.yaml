model: llama-3.1-8b
cluster:
  pools:
    - {node: dgx-h100, nodes: 8, usd_per_gpu_hour: 2.50}
serving:
  replicas: {gpus: 1, engine: vllm}
  requests: {count: 10000, per_s: 10, prompt_tokens: 1024, output_tokens: 256}
  targets: {ttft: 500 ms, tpot: 50 ms}
