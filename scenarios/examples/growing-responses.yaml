# Responses to long prompts grow fourfold, and GPUs move from training to generation as they do.
model: qwen3-8b
cluster:
  pools:
    - {nodes: 8, node: dgx-h100}
rl:
  framework: verl
  algorithm: gspo
  steps: 72
  prompts_per_step: 256
  rollouts_per_prompt: 8
  mini_batch: 64
  prompt_tokens: 8000
  response_tokens: {mean: 1000, final_mean: 4000, cap: 16384, sigma: 0.67, correlation: 0.8}
  mode: async
  staleness: 2
  partial_rollout: true
  reallocation: by-estimate
  rollout: {gpus: 24, tp: 2, gpu_mem_util: 0.85}
  train: {gpus: 40, zero: 3, cp: 2, recompute: full}
