# An agent plans with a large model on new GPUs, and has a small one on old GPUs read what its tools return.
model: llama-3.1-70b
cluster:
  pools:
    - {name: new, node: dgx-h100, nodes: 2, usd_per_gpu_hour: 2.50}
    - {name: old, node: dgx-a100-40gb, nodes: 1, usd_per_gpu_hour: 0.70}
serving:
  replicas:
    - {name: planner, service: planner, pool: new, gpus: 8, tp: 4, engine: vllm}
    - {name: reader, service: reader, pool: old, gpus: 7, engine: vllm, model: llama-3.1-8b}
  requests:
    count: 3000
    per_s: 4
    service: planner
    prompt_tokens: 1000
    output_tokens: 150
    stages:
      - {service: reader, tool_time: {mean: 2 s, sigma: 0.5}, prompt_tokens: {mean: 10000, sigma: 0.4}, output_tokens: 300}
      - {service: planner, prompt_tokens: 1500, output_tokens: 200}
  targets: {e2e: 40 s}
