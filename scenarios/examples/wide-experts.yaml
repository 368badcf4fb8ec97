# DeepSeek-V3 as its makers serve it: units of 32 H800s prefill, and one of 144 decodes.
model: deepseek-v3
cluster:
  pools:
    - {node: dgx-h100, gpu: h800, nodes: 74, usd_per_gpu_hour: 2}
serving:
  replicas:
    - {name: prefill, role: prefill, gpus: 448, engine: sglang, precision: fp8, ep: 32, redundant_experts: 32,
       two_batch_overlap: true, max_batched_tokens: 16384}
    - {name: decode, role: decode, gpus: 144, engine: sglang, precision: fp8, ep: 144, redundant_experts: 32,
       two_batch_overlap: true, max_sequences: 88}
  requests: {concurrency: 14000, count: 100000, prompt_tokens: 4450, output_tokens: {mean: 1000, range: 0.5}}
