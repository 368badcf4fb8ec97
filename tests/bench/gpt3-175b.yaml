model: gpt3-175b
cluster:
  pools:
    - {nodes: 8, node: dgx-a100}
training: {framework: megatron-lm, seq_len: 2048, global_batch: 64, tp: 8, pp: 8, virtual_stages: 3, recompute: full,
           precision: fp16}
