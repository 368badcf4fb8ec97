# Shapes as their makers publish them.
models:
  gpt2: {layers: 12, hidden: 768, ffn_hidden: 3072, heads: 12, vocab: 50257, tied_embeddings: true,
         qkv_bias: true, output_bias: true, mlp_bias: true, learned_positions: 1024}
  gpt3-175b: {base: gpt2, layers: 96, hidden: 12288, ffn_hidden: 49152, heads: 96, learned_positions: 2048}
  pythia-1b-vocab32000: {layers: 16, hidden: 2048, ffn_hidden: 8192, heads: 8, vocab: 32000,
                         qkv_bias: true, output_bias: true, mlp_bias: true}

  llama-2-7b: {layers: 32, hidden: 4096, ffn_hidden: 11008, heads: 32, vocab: 32000, gated_mlp: true}
  llama-2-13b: {base: llama-2-7b, layers: 40, hidden: 5120, ffn_hidden: 13824, heads: 40}
  llama-2-70b: {base: llama-2-7b, layers: 80, hidden: 8192, ffn_hidden: 28672, heads: 64, kv_heads: 8}
  llama-3-8b: {base: llama-2-7b, ffn_hidden: 14336, kv_heads: 8, vocab: 128256}
  llama-3-70b: {base: llama-2-70b, vocab: 128256}
  llama-3.1-8b: {base: llama-3-8b}
  llama-3.1-70b: {base: llama-3-70b}
  llama-3.1-405b: {base: llama-3-70b, layers: 126, hidden: 16384, ffn_hidden: 53248, heads: 128}

  mixtral-8x7b: {base: llama-3-8b, vocab: 32000, experts: 8, top_k: 2}

  gemma-2-9b: {layers: 42, hidden: 3584, ffn_hidden: 14336, heads: 16, kv_heads: 8, head_dim: 256, vocab: 256000,
               gated_mlp: true, tied_embeddings: true, norms_per_layer: 4, sliding_window: 4096, sliding_layers: 21,
               note: "The time and memory of soft-capping logits are not simulated."}

  qwen2.5-7b: {layers: 28, hidden: 3584, ffn_hidden: 18944, heads: 28, kv_heads: 4, vocab: 152064, gated_mlp: true,
               qkv_bias: true}
  qwen2.5-0.5b: {base: qwen2.5-1.5b, layers: 24, hidden: 896, ffn_hidden: 4864, heads: 14}
  qwen2.5-1.5b: {base: qwen2.5-7b, hidden: 1536, ffn_hidden: 8960, heads: 12, kv_heads: 2, vocab: 151936,
                 tied_embeddings: true}
  qwen2.5-3b: {base: qwen2.5-1.5b, layers: 36, hidden: 2048, ffn_hidden: 11008, heads: 16}
  qwen2.5-14b: {base: qwen2.5-7b, layers: 48, hidden: 5120, ffn_hidden: 13824, heads: 40, kv_heads: 8}
  qwen2.5-32b: {base: qwen2.5-14b, layers: 64, ffn_hidden: 27648}
  qwen2.5-72b: {base: qwen2.5-14b, layers: 80, hidden: 8192, ffn_hidden: 29568, heads: 64}
  deepseek-r1-distill-qwen-1.5b: {base: qwen2.5-1.5b, tied_embeddings: false}

  qwen3-8b: {layers: 36, hidden: 4096, ffn_hidden: 12288, heads: 32, kv_heads: 8, head_dim: 128, vocab: 151936,
             gated_mlp: true, qk_norm: true}
  qwen3-32b: {base: qwen3-8b, layers: 64, hidden: 5120, ffn_hidden: 25600, heads: 64}
  qwen3-30b-a3b: {base: qwen3-8b, layers: 48, hidden: 2048, ffn_hidden: 6144, kv_heads: 4,
                  experts: 128, top_k: 8, expert_ffn_hidden: 768}
  qwen3-235b-a22b: {base: qwen3-30b-a3b, layers: 94, hidden: 4096, ffn_hidden: 12288, heads: 64,
                    expert_ffn_hidden: 1536}
  qwen3-vl-8b: {base: qwen3-8b, note: "The model is multimodal; only its text model is counted and simulated."}

  deepseek-llm-7b: {base: llama-2-7b, layers: 30, vocab: 102400}
  deepseek-v3: {layers: 61, hidden: 7168, ffn_hidden: 18432, heads: 128, vocab: 129280, gated_mlp: true,
                experts: 256, top_k: 8, expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 3,
                expert_node_limit: 4, router_bias: true,
                mla: {q_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, value_dim: 128}}

  gpt-oss-20b: {layers: 24, hidden: 2880, ffn_hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, vocab: 201088,
                gated_mlp: true, experts: 32, top_k: 4, sliding_window: 128, sliding_layers: 12,
                qkv_bias: true, output_bias: true, mlp_bias: true, router_bias: true, attention_sinks: true}
  gpt-oss-120b: {base: gpt-oss-20b, layers: 36, experts: 128, sliding_layers: 18}
