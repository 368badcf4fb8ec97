# An autoscaler fills the pool that is cheapest for a request. When two of its nodes go for half an hour, it falls back.
model: llama-3.1-8b
cluster:
  pools:
    - {name: dear, node: dgx-a100, nodes: 1, usd_per_gpu_hour: 4.00}
    - {name: cheap, node: aws-g5.48xlarge, nodes: 3, usd_per_gpu_hour: 0.50}
  storage: {read: 20 GB/s}
serving:
  replicas:
    - {name: dear, pool: dear, engine: vllm}
    - {name: cheap, pool: cheap, engine: vllm}
  requests: {duration: 2 h, per_s: 14, prompt_tokens: {mean: 1024, sigma: 0.8, cap: 8192}, output_tokens: {mean: 256, sigma: 0.7, cap: 2048}}
  targets: {ttft: 2 s, tpot: 80 ms}
  autoscaling: {policy: by-cost, start_time: 1 min, cool_down: 2 min}
reliability:
  recovery: wait
  faults: [{at: 45 min, node: 1, nodes: 2, repair: 30 min}]
