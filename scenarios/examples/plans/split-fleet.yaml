# Long prompts and tight gaps between tokens. Which GPUs should prefill, and which decode (Splitwise)?
scenario:
  model: llama-2-70b
  serving:
    replicas: {engine: vllm, tp: 8, pp: 1, chunked_prefill: false}
    requests:
      count: 6000
      per_s: 40
      prompt_tokens: {mean: 2000, sigma: 0.7, cap: 3900}
      output_tokens: {mean: 130, sigma: 0.7, cap: 190}
    targets: {ttft: 1500 ms, tpot: 35 ms}
offers:
  - {name: A100, node: dgx-a100, nodes: 64, usd_per_gpu_hour: 2.20}
  - {name: H100, node: dgx-h100, nodes: 64, usd_per_gpu_hour: 4.75}
serve: {by_length: false}
