# Shapes as their makers publish them. Releases that share one are listed in scenarios/hugging_face/names.cpp.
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
  llama-3.2-1b: {base: llama-3-8b, layers: 16, hidden: 2048, ffn_hidden: 8192, tied_embeddings: true}
  llama-3.2-3b: {base: llama-3.2-1b, layers: 28, hidden: 3072, heads: 24}
  llama-4-scout: {layers: 48, hidden: 5120, ffn_hidden: 16384, heads: 40, kv_heads: 8, vocab: 202048, gated_mlp: true,
                  experts: 16, top_k: 1, expert_ffn_hidden: 8192, shared_experts: 1, attention_chunk: 8192,
                  layer_kinds: [{name: C}, {name: F, attention_chunk: null}], layer_pattern: CCCF,
                  vision: {layers: 34, hidden: 1408, ffn_hidden: 5632, heads: 16, patch_values: 588, patches_per_token: 4,
                           projector_hidden: 4096},
                  note: &multimodal "The model is multimodal; its vision encoder is simulated only with training.images."}
  llama-4-maverick: {base: llama-4-scout, experts: 128, layer_pattern: DCDF,
                     layer_kinds: [{name: D, experts: 0}, {name: C}, {name: F, attention_chunk: null}]}
  llava-1.5-7b: {base: llama-2-7b, vocab: 32064, note: *multimodal,
                 vision: {layers: 24, hidden: 1024, ffn_hidden: 4096, heads: 16, patch_values: 588, projector_hidden: 4096,
                          tokens_per_image: 576}}

  mistral-7b-v0.3: {base: llama-3-8b, vocab: 32768}
  mistral-small-24b: {base: llama-3-8b, layers: 40, hidden: 5120, ffn_hidden: 32768, head_dim: 128, vocab: 131072}
  mistral-small-3.1-24b: {base: mistral-small-24b, note: *multimodal,
                          vision: {layers: 24, hidden: 1024, ffn_hidden: 4096, heads: 16, gated_mlp: true,
                                   patch_values: 588, patches_per_token: 4, projector_hidden: 5120}}
  ministral-3-3b: {base: mistral-small-3.1-24b, layers: 26, hidden: 3072, ffn_hidden: 9216, tied_embeddings: true,
                   vision: {projector_hidden: 3072}}
  ministral-3-8b: {base: mistral-small-3.1-24b, layers: 34, hidden: 4096, ffn_hidden: 14336,
                   vision: {projector_hidden: 4096}}
  mixtral-8x7b: {base: llama-3-8b, vocab: 32000, experts: 8, top_k: 2}
  mixtral-8x22b: {base: mixtral-8x7b, layers: 56, hidden: 6144, ffn_hidden: 16384, heads: 48}

  phi-3.5-mini: {base: llama-2-7b, hidden: 3072, ffn_hidden: 8192, vocab: 32064}
  phi-4-mini: {base: phi-3.5-mini, heads: 24, kv_heads: 8, vocab: 200064, tied_embeddings: true}
  phi-4: {layers: 40, hidden: 5120, ffn_hidden: 17920, heads: 40, kv_heads: 10, vocab: 100352, gated_mlp: true}

  olmo-2-7b: {base: llama-2-7b, vocab: 100352, qk_norm: true, qk_norm_across_heads: true}
  olmo-3-7b: {base: olmo-2-7b, vocab: 100278, sliding_window: 4096, sliding_layers: 24}
  olmo-3-32b: {base: olmo-3-7b, layers: 64, hidden: 5120, ffn_hidden: 27648, heads: 40, kv_heads: 8, sliding_layers: 48}
  smollm3-3b: {layers: 36, hidden: 2048, ffn_hidden: 11008, heads: 16, kv_heads: 4, vocab: 128256, gated_mlp: true,
               tied_embeddings: true}
  starcoder2-7b: {layers: 32, hidden: 4608, ffn_hidden: 18432, heads: 36, kv_heads: 4, vocab: 49152, sliding_window: 4096,
                  tied_embeddings: true, qkv_bias: true, output_bias: true, mlp_bias: true}
  aya-23-8b: {base: llama-3-8b, vocab: 256000, tied_embeddings: true, norms_per_layer: 1,
              note: "Attention and the MLP share their input; here one follows the other."}

  gemma-2-9b: {layers: 42, hidden: 3584, ffn_hidden: 14336, heads: 16, kv_heads: 8, head_dim: 256, vocab: 256000,
               gated_mlp: true, tied_embeddings: true, norms_per_layer: 4, sliding_window: 4096, sliding_layers: 21,
               note: "The time and memory of soft-capping logits are not simulated."}
  gemma-3-1b: {layers: 26, hidden: 1152, ffn_hidden: 6912, heads: 4, kv_heads: 1, head_dim: 256, vocab: 262144,
               gated_mlp: true, tied_embeddings: true, qk_norm: true, norms_per_layer: 4, sliding_window: 512,
               layer_kinds: [{name: W}, {name: F, sliding_window: null}], layer_pattern: WWWWWF}
  gemma-3-4b: {base: gemma-3-1b, layers: 34, hidden: 2560, ffn_hidden: 10240, heads: 8, kv_heads: 4, vocab: 262208,
               sliding_window: 1024, note: *multimodal,
               vision: {layers: 27, hidden: 1152, ffn_hidden: 4304, heads: 16, patch_values: 588, patches_per_token: 16,
                        pooled: true, projector_hidden: 0, tokens_per_image: 256}}
  gemma-3-12b: {base: gemma-3-4b, layers: 48, hidden: 3840, ffn_hidden: 15360, heads: 16, kv_heads: 8}
  gemma-3-27b: {base: gemma-3-4b, layers: 62, hidden: 5376, ffn_hidden: 21504, heads: 32, kv_heads: 16, head_dim: 128}
  gemma-4-31b: {base: gemma-3-4b, layers: 60, hidden: 5376, ffn_hidden: 21504, heads: 32, kv_heads: 16, vocab: 262144,
                layer_kinds: [{name: W}, {name: F, sliding_window: null, kv_heads: 4, head_dim: 512, keys_as_values: true}],
                vision: {gated_mlp: true, patch_values: 768, patches_per_token: 9, tokens_per_image: 280},
                note: "The time and memory of soft-capping logits are not simulated. The model is multimodal; its vision
                       encoder is simulated only with training.images."}
  gemma-4-26b-a4b: {base: gemma-4-31b, layers: 30, hidden: 2816, ffn_hidden: 2112, heads: 16, kv_heads: 8,
                    experts: 128, top_k: 8, expert_ffn_hidden: 704, shared_experts: 1, shared_ffn_hidden: 2112,
                    router_bias: true, norms_per_layer: 8,
                    layer_kinds: [{name: W},
                                  {name: F, sliding_window: null, kv_heads: 2, head_dim: 512, keys_as_values: true}]}
  gemma-4-e2b: {base: gemma-4-31b, layers: 35, hidden: 1536, ffn_hidden: 6144, heads: 8, kv_heads: 1, sliding_window: 512,
                layer_embedding: 256, vision: {layers: 16, hidden: 768, ffn_hidden: 3072, heads: 12},
                layer_kinds: [{name: W}, {name: F, sliding_window: null, head_dim: 512},
                              {name: w, shares_kv: true, ffn_hidden: 12288},
                              {name: f, sliding_window: null, head_dim: 512, shares_kv: true, ffn_hidden: 12288}],
                layer_pattern: WWWWFWWWWFWWWWFwwwwfwwwwfwwwwfwwwwf}
  gemma-4-e4b: {base: gemma-4-e2b, layers: 42, hidden: 2560, ffn_hidden: 10240, kv_heads: 2,
                layer_kinds: [{name: W}, {name: F, sliding_window: null, head_dim: 512}, {name: w, shares_kv: true},
                              {name: f, sliding_window: null, head_dim: 512, shares_kv: true}],
                layer_pattern: WWWWWFWWWWWFWWWWWFWWWWWFwwwwwfwwwwwfwwwwwf}

  qwen2.5-7b: {layers: 28, hidden: 3584, ffn_hidden: 18944, heads: 28, kv_heads: 4, vocab: 152064, gated_mlp: true,
               qkv_bias: true}
  qwen2.5-0.5b: {base: qwen2.5-1.5b, layers: 24, hidden: 896, ffn_hidden: 4864, heads: 14}
  qwen2.5-1.5b: {base: qwen2.5-7b, hidden: 1536, ffn_hidden: 8960, heads: 12, kv_heads: 2, vocab: 151936,
                 tied_embeddings: true}
  qwen2.5-3b: {base: qwen2.5-1.5b, layers: 36, hidden: 2048, ffn_hidden: 11008, heads: 16}
  qwen2.5-14b: {base: qwen2.5-7b, layers: 48, hidden: 5120, ffn_hidden: 13824, heads: 40, kv_heads: 8}
  qwen2.5-32b: {base: qwen2.5-14b, layers: 64, ffn_hidden: 27648}
  qwen2.5-72b: {base: qwen2.5-14b, layers: 80, hidden: 8192, ffn_hidden: 29568, heads: 64}
  qwen2.5-vl-7b: {base: qwen2.5-7b, note: *multimodal,
                  vision: &qwen2-5-vl {layers: 32, hidden: 1280, ffn_hidden: 3420, heads: 16, gated_mlp: true,
                                       patch_values: 1176, patches_per_token: 4}}
  qwen2.5-vl-3b: {base: qwen2.5-3b, vision: *qwen2-5-vl, note: *multimodal}
  deepseek-r1-distill-qwen-1.5b: {base: qwen2.5-1.5b, tied_embeddings: false}

  qwen3-8b: {layers: 36, hidden: 4096, ffn_hidden: 12288, heads: 32, kv_heads: 8, head_dim: 128, vocab: 151936,
             gated_mlp: true, qk_norm: true}
  qwen3-0.6b: {base: qwen3-1.7b, hidden: 1024, ffn_hidden: 3072}
  qwen3-1.7b: {base: qwen3-4b, layers: 28, hidden: 2048, ffn_hidden: 6144, heads: 16}
  qwen3-4b: {base: qwen3-8b, hidden: 2560, ffn_hidden: 9728, tied_embeddings: true}
  qwen3-14b: {base: qwen3-8b, layers: 40, hidden: 5120, ffn_hidden: 17408, heads: 40}
  qwen3-32b: {base: qwen3-8b, layers: 64, hidden: 5120, ffn_hidden: 25600, heads: 64}
  qwen3-30b-a3b: {base: qwen3-8b, layers: 48, hidden: 2048, ffn_hidden: 6144, kv_heads: 4,
                  experts: 128, top_k: 8, expert_ffn_hidden: 768}
  qwen3-235b-a22b: {base: qwen3-30b-a3b, layers: 94, hidden: 4096, ffn_hidden: 12288, heads: 64,
                    expert_ffn_hidden: 1536}
  qwen3-coder-480b-a35b: {base: qwen3-235b-a22b, layers: 62, hidden: 6144, ffn_hidden: 8192, heads: 96, kv_heads: 8,
                          experts: 160, expert_ffn_hidden: 2560}
  qwen3-vl-8b: {base: qwen3-8b, note: *multimodal,
                vision: &qwen3-vl {layers: 27, hidden: 1152, ffn_hidden: 4304, heads: 16, patch_values: 1536,
                                   patches_per_token: 4, extra_projectors: 3}}
  qwen3-vl-2b: {base: qwen3-1.7b, note: *multimodal,
                vision: &qwen3-vl-small {<<: *qwen3-vl, layers: 24, hidden: 1024, ffn_hidden: 4096}}
  qwen3-vl-4b: {base: qwen3-4b, vision: *qwen3-vl-small, note: *multimodal}
  qwen3-vl-32b: {base: qwen3-32b, vision: *qwen3-vl, note: *multimodal}
  qwen3-vl-30b-a3b: {base: qwen3-30b-a3b, vision: *qwen3-vl, note: *multimodal}
  qwen3-vl-235b-a22b: {base: qwen3-235b-a22b, vision: *qwen3-vl, note: *multimodal}

  qwen3-next-80b-a3b:
    {layers: 48, hidden: 2048, ffn_hidden: 5120, heads: 16, kv_heads: 2, head_dim: 256, vocab: 151936, gated_mlp: true,
     qk_norm: true, attention_gate: by-element, experts: 512, top_k: 10, expert_ffn_hidden: 512, shared_experts: 1,
     shared_expert_gate: true, layer_pattern: RRRF,
     layer_kinds: &delta-32 [{name: R, recurrent: &delta {kind: gated-delta, heads: 32, key_heads: 16, key_dim: 128,
                                                          value_dim: 128}}, {name: F}]}
  qwen3.5-9b: {layers: 32, hidden: 4096, ffn_hidden: 12288, heads: 16, kv_heads: 4, head_dim: 256, vocab: 248320,
               gated_mlp: true, qk_norm: true, attention_gate: by-element, layer_kinds: *delta-32, layer_pattern: RRRF,
               vision: {<<: *qwen3-vl, extra_projectors: 0}, note: *multimodal}
  qwen3.5-0.8b: {base: qwen3.5-2b, hidden: 1024, ffn_hidden: 3584,
                 vision: {layers: 12, hidden: 768, ffn_hidden: 3072, heads: 12}}
  qwen3.5-2b: {base: qwen3.5-4b, layers: 24, hidden: 2048, ffn_hidden: 6144, heads: 8, kv_heads: 2,
               layer_kinds: [{name: R, recurrent: {<<: *delta, heads: 16}}, {name: F}]}
  qwen3.5-4b: {base: qwen3.5-9b, hidden: 2560, ffn_hidden: 9216, tied_embeddings: true,
               vision: {layers: 24, hidden: 1024, ffn_hidden: 4096}}
  qwen3.5-27b: {base: qwen3.5-9b, layers: 64, hidden: 5120, ffn_hidden: 17408, heads: 24,
                layer_kinds: [{name: R, recurrent: {<<: *delta, heads: 48}}, {name: F}]}
  qwen3.5-35b-a3b: {base: qwen3.5-9b, layers: 40, hidden: 2048, ffn_hidden: 512, kv_heads: 2, experts: 256, top_k: 8,
                    shared_experts: 1, shared_expert_gate: true}
  qwen3.5-122b-a10b: {base: qwen3.5-35b-a3b, layers: 48, hidden: 3072, ffn_hidden: 1024, heads: 32,
                      layer_kinds: [{name: R, recurrent: {<<: *delta, heads: 64}}, {name: F}]}
  qwen3.5-397b-a17b: {base: qwen3.5-122b-a10b, layers: 60, hidden: 4096, experts: 512, top_k: 10}

  deepseek-llm-7b: {base: llama-2-7b, layers: 30, vocab: 102400}
  deepseek-v3: {layers: 61, hidden: 7168, ffn_hidden: 18432, heads: 128, vocab: 129280, gated_mlp: true,
                experts: 256, top_k: 8, expert_ffn_hidden: 2048, shared_experts: 1, dense_layers: 3,
                expert_node_limit: 4, router_bias: true,
                mla: {q_rank: 1536, kv_rank: 512, plain_dim: 128, rotary_dim: 64, value_dim: 128}}
  deepseek-v2-lite: {layers: 27, hidden: 2048, ffn_hidden: 10944, heads: 16, vocab: 102400, gated_mlp: true,
                     experts: 64, top_k: 6, expert_ffn_hidden: 1408, shared_experts: 2, dense_layers: 1,
                     mla: {kv_rank: 512, plain_dim: 128, rotary_dim: 64, value_dim: 128}}
  moonlight-16b-a3b: {base: deepseek-v2-lite, ffn_hidden: 11264, vocab: 163840, router_bias: true}
  deepseek-v3.2: {base: deepseek-v3, indexer: {heads: 64, dim: 128, top_k: 2048}}
  deepseek-v4-flash:
    {layers: 43, hidden: 4096, ffn_hidden: 2048, heads: 64, kv_heads: 1, head_dim: 512, vocab: 129280, gated_mlp: true,
     experts: 256, top_k: 6, shared_experts: 1, router_bias: true, residual_streams: 4, sliding_window: 128,
     attention_sinks: true, compressed: {q_rank: 1024, ratio: 128, output_groups: 8, output_rank: 1024},
     layer_kinds: [{name: W, compressed: {ratio: 0}}, {name: C},
                   {name: S, compressed: {ratio: 4}, indexer: {heads: 64, dim: 128, top_k: 512}}],
     layer_pattern: WWSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCS}
  deepseek-v4-pro:
    {base: deepseek-v4-flash, layers: 61, hidden: 7168, ffn_hidden: 3072, heads: 128, experts: 384,
     compressed: {q_rank: 1536, output_groups: 16},
     layer_kinds: [{name: C}, {name: S, compressed: {ratio: 4}, indexer: {heads: 64, dim: 128, top_k: 1024}}],
     layer_pattern: CCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCSCS}

  kimi-k2: {base: deepseek-v2-lite, layers: 61, hidden: 7168, ffn_hidden: 18432, heads: 64, vocab: 163840,
            mla: {q_rank: 1536}, experts: 384, top_k: 8, expert_ffn_hidden: 2048, shared_experts: 1, router_bias: true}
  kimi-k2.5: {base: kimi-k2, note: *multimodal,
              vision: {layers: 27, hidden: 1152, ffn_hidden: 4304, heads: 16, patch_values: 588, patches_per_token: 4}}
  kimi-linear-48b-a3b:
    {base: kimi-k2, layers: 27, hidden: 2304, ffn_hidden: 9216, heads: 32, mla: {q_rank: 0}, experts: 256,
     expert_ffn_hidden: 1024, layer_pattern: RRRFRRRFRRRFRRRFRRRFRRRFRRF,
     layer_kinds: [{name: R, recurrent: {kind: kimi-delta, heads: 32, key_heads: 32, key_dim: 128, value_dim: 128}},
                   {name: F}]}

  glm-4-9b: {layers: 40, hidden: 4096, ffn_hidden: 13696, heads: 32, kv_heads: 2, vocab: 151552, gated_mlp: true,
             qkv_bias: true}
  glm-4.5-air: {base: glm-4-9b, layers: 46, ffn_hidden: 10944, heads: 96, kv_heads: 8, head_dim: 128,
                experts: 128, top_k: 8, expert_ffn_hidden: 1408, shared_experts: 1, router_bias: true, dense_layers: 1}
  glm-4.5: {base: glm-4.5-air, layers: 92, hidden: 5120, ffn_hidden: 12288, qk_norm: true, experts: 160,
            expert_ffn_hidden: 1536, dense_layers: 3}
  glm-4.7-flash: {base: kimi-k2, layers: 47, hidden: 2048, ffn_hidden: 10240, heads: 20, vocab: 154880, experts: 64,
                  top_k: 4, expert_ffn_hidden: 1536, mla: {q_rank: 768, plain_dim: 192, value_dim: 256}}
  glm-5: {base: glm-4.7-flash, layers: 78, hidden: 6144, ffn_hidden: 12288, heads: 64, mla: {q_rank: 2048}, experts: 256,
          top_k: 8, expert_ffn_hidden: 2048, dense_layers: 3, indexer: {heads: 32, dim: 128, top_k: 2048}}
  glm-5.2: {base: glm-5, layer_kinds: [{name: S}, {name: s, indexer: {heads: 0}}],
            layer_pattern: SSSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsssSsss}

  minimax-m2: {layers: 62, hidden: 3072, ffn_hidden: 1536, heads: 48, kv_heads: 8, head_dim: 128, vocab: 200064,
               gated_mlp: true, qk_norm: true, qk_norm_across_heads: true, experts: 256, top_k: 8, router_bias: true}
  minimax-m3: {base: minimax-m2, layers: 60, hidden: 6144, ffn_hidden: 12288, heads: 64, kv_heads: 4,
               qk_norm_across_heads: false, experts: 128, top_k: 4, expert_ffn_hidden: 3072, shared_experts: 1,
               dense_layers: 3, layer_kinds: [{name: F}, {name: S, indexer: {heads: 4, dim: 128, top_k: 2048}}],
               layer_pattern: FFFSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSSS,
               note: "The model is multimodal; only its text model is counted and simulated."}
  mimo-7b: {base: llama-2-7b, layers: 36, kv_heads: 8, vocab: 151680, qkv_bias: true}
  mimo-v2-flash:
    {layers: 48, hidden: 4096, ffn_hidden: 16384, heads: 64, kv_heads: 4, head_dim: 192, value_head_dim: 128,
     vocab: 152576, gated_mlp: true, experts: 256, top_k: 8, expert_ffn_hidden: 2048, router_bias: true, dense_layers: 1,
     layer_kinds: [{name: F}, {name: W, sliding_window: 128, kv_heads: 8, attention_sinks: true}],
     layer_pattern: FWWWWFWWWWWFWWWWWFWWWWWFWWWWWFWWWWWFWWWWWFWWWWWF}
  step-3.5-flash:
    {layers: 45, hidden: 4096, ffn_hidden: 11264, heads: 64, kv_heads: 8, head_dim: 128, vocab: 128896, gated_mlp: true,
     qk_norm: true, attention_gate: by-head, experts: 288, top_k: 8, expert_ffn_hidden: 1280, shared_experts: 1,
     router_bias: true, dense_layers: 3, layer_kinds: [{name: F}, {name: W, sliding_window: 512, heads: 96}],
     layer_pattern: FWWW}

  nemotron-h-56b:
    {layers: 118, hidden: 8192, ffn_hidden: 32768, heads: 64, kv_heads: 8, head_dim: 128, vocab: 131072, norm: rms,
     layer_kinds: [{name: R, has_mlp: false,
                    recurrent: &mamba {kind: mamba2, heads: 256, key_heads: 8, key_dim: 256, value_dim: 64}},
                   &attention {name: F, has_mlp: false}, {name: M, has_mixer: false}],
     layer_pattern: RMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRFMRMRMRMRMRM}
  nemotron-3-nano-30b-a3b:
    {base: nemotron-h-56b, layers: 52, hidden: 2688, ffn_hidden: 1856, heads: 32, kv_heads: 2, experts: 128, top_k: 6,
     shared_experts: 1, shared_ffn_hidden: 3712, router_bias: true,
     layer_kinds: [{name: R, has_mlp: false, recurrent: {<<: *mamba, heads: 64, key_dim: 128}}, *attention,
                   &experts {name: E, has_mixer: false}],
     layer_pattern: RERERFERERERFERERERFERERERFERERERFERERERERFERERERERE}
  nemotron-3-super-120b-a12b:
    {base: nemotron-3-nano-30b-a3b, layers: 88, hidden: 4096, ffn_hidden: 2688, experts: 512, top_k: 22,
     expert_latent: 1024, shared_ffn_hidden: 5376,
     layer_kinds: [{name: R, has_mlp: false, recurrent: {<<: *mamba, heads: 128, key_dim: 128}}, *attention, *experts],
     layer_pattern: RERERERFERERERERFERERERERFERERERERERFERERERERERFERERERERERFERERERERERFERERERERFERERERERE}
  nemotron-3-ultra-550b-a55b:
    {base: nemotron-3-super-120b-a12b, layers: 108, hidden: 8192, ffn_hidden: 5120, heads: 64, expert_latent: 2048,
     shared_ffn_hidden: 10240,
     layer_kinds: [{name: R, has_mlp: false, recurrent: {<<: *mamba, key_dim: 128}}, *attention, *experts],
     layer_pattern: RERERERFERERERFERERERERFERERERERFERERERFERERERERFERERERERFERERERFERERERERFERERERERFERERERFERERERERFERERERERE}

  gpt-oss-20b: {layers: 24, hidden: 2880, ffn_hidden: 2880, heads: 64, kv_heads: 8, head_dim: 64, vocab: 201088,
                gated_mlp: true, experts: 32, top_k: 4, sliding_window: 128, sliding_layers: 12,
                qkv_bias: true, output_bias: true, mlp_bias: true, router_bias: true, attention_sinks: true}
  gpt-oss-120b: {base: gpt-oss-20b, layers: 36, experts: 128, sliding_layers: 18}
