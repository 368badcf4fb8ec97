# A service lends its GPUs while its load is low, and a training job grows into them. The day lasts two hours.
model: llama-3.1-8b
cluster:
  pools:
    - {node: dgx-a100, nodes: 3, usd_per_gpu_hour: 1.30}
jobs:
  list:
    - name: chat
      gpus: 16
      serving:
        replicas: {engine: vllm}
        requests: {duration: 4 h, per_s: 6, daily: {swing: 10, period: 2 h}, prompt_tokens: 6000, output_tokens: 400}
        targets: {ttft: 3 s, tpot: 60 ms}
        autoscaling: {policy: by-load, start_time: 1 min}
    - name: train
      gpus: 8
      steps: 1000
      elastic: {min_gpus: 8, max_gpus: 16}
      training: {framework: pytorch-fsdp, seq_len: 8192, global_batch: 64, recompute: full}
