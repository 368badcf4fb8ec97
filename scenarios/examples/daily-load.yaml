# Three days of a load that swings sixfold, each shortened to an hour. Compare the autoscalers with
#   rehearse compare daily-load --vary serving.autoscaling.policy=by-load,forecast
model: llama-3.1-8b
cluster:
  pools:
    - {node: aws-g5.48xlarge, nodes: 3, usd_per_gpu_hour: 1.00}
serving:
  replicas: {engine: vllm}
  requests:
    duration: 3 h
    per_s: 10
    daily: {swing: 6, period: 1 h}
    prompt_tokens: {mean: 1024, sigma: 0.8, cap: 8192}
    output_tokens: {mean: 256, sigma: 0.7, cap: 2048}
  targets: {ttft: 2 s, tpot: 80 ms}
  autoscaling: {policy: forecast, season: 1 h, period: 15 s, cool_down: 1 min, start_time: 5 min}
