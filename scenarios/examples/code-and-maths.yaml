# One RL run on two sources: mathematics in one turn, and coding with tools in sandboxes.
model: qwen3-8b
cluster:
  pools:
    - {node: dgx-h100, nodes: 4, usd_per_gpu_hour: 2.50}
rl:
  framework: slime
  steps: 12
  prompts_per_step: 64
  rollouts_per_prompt: 8
  prompt_tokens: 150
  response_tokens: {mean: 4000, cap: 16384, sigma: 0.7}
  sources:
    - {name: maths, share: 3}
    - name: code
      prompt_tokens: 3000
      response_tokens: {mean: 5000, cap: 28000, sigma: 0.5}
      agent:
        turns: {mean: 20, sigma: 0.4}
        tool_time: {mean: 3 s, sigma: 1}
        tool_tokens: 400
        sandboxes: {count: 256, cold_start: 20 s, usd_per_hour: 0.05}
  mode: async
  partial_rollout: true
  rollout: {gpus: 16, tp: 2}
  train: {gpus: 16, tp: 4, recompute: full, micro_batch_tokens: 32768}
