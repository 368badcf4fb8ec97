# A model's shape from Megatron's flags.
takes: {role: training}
defaults:
  num_layers: = first(encoder_num_layers, len($hybrid))
  seq_length: = encoder_seq_length
  make_vocab_size_divisible_by: 128
  vocab_extra_ids: 0
  padded_vocab_size: = pad_vocab_size_to
  kv_lora_rank: 32
  qk_head_dim: 128
  qk_pos_emb_head_dim: 64
  v_head_dim: 128
  moe_router_topk: 2
  moe_layer_freq: 1
  moe_router_group_topk: = moe_router_topk_limited_devices
  add_bias_linear: = not disable_bias_linear
  add_position_embedding: = first(position_embedding, True)
  position_embedding_type: learned_absolute
  mamba_state_dim: 128
  mamba_head_dim: 64
  mamba_num_groups: 8
  linear_conv_kernel_dim: 4
  linear_key_head_dim: 128
  linear_value_head_dim: 128
  linear_num_key_heads: 16
  linear_num_value_heads: 32
  # --tokenizer-type names only the code that loads the files, which may have any size.
  $tokenizer: = settled(tokenizer_model, tokenizer_name_or_path, vocab_file, merge_file, hf_checkpoint, '')
  $vocab_unit: = make_vocab_size_divisible_by * key.<role>.tp
  $experts: = None if like(num_experts, '0 1 [[]1]') else num_experts
  $window: = capture(items(window_size), '^([0-9]+)')
  $hybrid: = replace(capture(first(hybrid_layer_pattern, hybrid_override_pattern), '^([^/]+)'), '|', '')
  $shape_by_name: null
rules:
  - <role>.tp: = first(tensor_model_parallel_size, 1)
  - if: = given('model model.base')
    assume: The model is the one that --set names; the file's shape is not read.
  - if: = not given('model model.base') and $shape_by_name != None
    model: = model($shape_by_name)
    moot: spec use_gated_attention
  - if: = not given('model model.base') and $shape_by_name == None
    then:
      - model.layers: = need(num_layers, '--num-layers')
        model.hidden: = need(hidden_size, '--hidden-size')
        model.heads: = need(num_attention_heads, '--num-attention-heads')
        model.gated_mlp: = swiglu or quick_geglu
        # A gated MLP keeps about the parameters of a plain one, in multiples of 64.
        model.ffn_hidden: = first(ffn_hidden_size, key.model.hidden * 8 // 3 // 64 * 64 if swiglu else 4 * key.model.hidden)
      - if: = multi_latent_attention
        model.mla.q_rank: = q_lora_rank
        model.mla.kv_rank: = kv_lora_rank
        model.mla.plain_dim: = qk_head_dim
        model.mla.rotary_dim: = qk_pos_emb_head_dim
        model.mla.value_dim: = v_head_dim
        else:
          - model.kv_heads: = first(num_query_groups, 1) if group_query_attention else num_key_value_heads
            model.head_dim: = kv_channels
            model.qk_norm: = qk_layernorm
            model.attention_sinks: = softmax_type == 'learnable'
            model.attention_gate: = 'by-element' if attention_output_gate else None
          - if: = key.model.kv_heads == None and not launch.dump
            unused:
              num_query_groups: Megatron ignores it without --group-query-attention
      - if: = dsa_indexer_topk != None
        model.indexer: {heads: = dsa_indexer_n_heads, dim: = dsa_indexer_head_dim, top_k: = dsa_indexer_topk}
      - model.vocab: >-
          = first(padded_vocab_size, $vocab_unit * divide_up(vocab_extra_ids + need(first(vocab_size,
          vocabulary($tokenizer)),
          '--vocab-size, or the files of a tokenizer of known size'), $vocab_unit))
      - if: = not has('padded_vocab_size pad_vocab_size_to vocab_size') and not given('model.vocab')
        about: model.vocab
        assume: >-
          A vocabulary of {vocabulary($tokenizer)} before padding is assumed for {model_name($tokenizer)}. Change that with
          --set model.vocab=N.
      - model.tied_embeddings: = not untie_embeddings_and_output_weights
        model.norm: = 'rms' if normalization == 'RMSNorm' else 'layer'
        model.qkv_bias: = add_qkv_bias or add_bias_linear
        model.output_bias: = add_bias_linear
        model.mlp_bias: = add_bias_linear
        model.norms_per_layer: = 4 if post_self_attn_layernorm and post_mlp_layernorm else None
      - if: = like(position_embedding_type, '*absolute') and not use_rotary_position_embeddings and add_position_embedding
        model.learned_positions: = first(max_position_embeddings, key.training.seq_len, seq_length)
      - if: = $window != None
        model.sliding_window: = $window + 1
        model.sliding_layers: >-
          = key.model.layers - key.model.layers // window_attn_skip_freq if is_number(window_attn_skip_freq)
          else len(replace(layer_pattern(window_attn_skip_freq, key.model.layers), '0', ''))
      - if: = $fork
        then:
          - use: deepspeed-experts
        else:
          - if: = given('model.experts') or $experts != None
            model.experts: = $experts
            model.top_k: = moe_router_topk
            model.expert_ffn_hidden: = first(moe_ffn_hidden_size, key.model.ffn_hidden)
            model.expert_latent: = moe_latent_size
            model.expert_node_limit: = None if moe_router_group_topk >= moe_router_num_groups else moe_router_group_topk
            model.router_bias: = moe_router_enable_expert_bias
            # A number N puts experts in the first of every N layers.
            $moe_layers: = None if is_number(moe_layer_freq) else layer_pattern(moe_layer_freq, key.model.layers)
            model.dense_layers: >-
              = first(len(replace($moe_layers, '1', '')), key.model.layers - divide_up(key.model.layers, moe_layer_freq)
              if is_number(moe_layer_freq) else None)
            then:
              - if: = like($moe_layers, '*10*') or (is_number(moe_layer_freq) and moe_layer_freq > 1)
                unused:
                  moe_layer_freq: the dense layers are put first
              - if: = moe_shared_expert_intermediate_size > 0
                $whole: = moe_shared_expert_intermediate_size % key.model.expert_ffn_hidden == 0
                model.shared_experts: = moe_shared_expert_intermediate_size / key.model.expert_ffn_hidden if $whole else 1
                model.shared_ffn_hidden: = None if $whole else moe_shared_expert_intermediate_size
                model.shared_expert_gate: = moe_shared_expert_gate
      # Each letter of a hybrid is Mamba-2, attention, an MLP or experts alone.
      - if: = $hybrid != None
        then:
          - if: = like($hybrid, '*[!-m*e]*')
            refuse:
              hybrid_layer_pattern: >-
                the pattern has layers other than M, *, - and E; give the model's config with --set model=PATH
          - model.layer_pattern: = replace(replace($hybrid, '*', 'F'), '-', 'D')
            model.layer_kinds:
              - by: = like($hybrid, '*m*')
                "false": null
                else:
                  name: M
                  has_mlp: false
                  recurrent:
                    kind: mamba2
                    heads: = first(mamba_num_heads, 2 * key.model.hidden / mamba_head_dim)
                    key_heads: = mamba_num_groups
                    key_dim: = mamba_state_dim
                    value_dim: = mamba_head_dim
              - {by: "= like($hybrid, '*[*]*')", "false": null, else: {name: F, has_mlp: false}}
              - {by: "= like($hybrid, '*-*')", "false": null, else: {name: D, has_mixer: false, experts: 0}}
              - {by: "= like($hybrid, '*e*')", "false": null, else: {name: E, has_mixer: false}}
      - if: = $hybrid == None and experimental_attention_variant == 'gated_delta_net'
        # A number N gives full attention to the last of every N layers.
        $period: "[1]*{linear_attention_freq - 1 if is_number(linear_attention_freq) else 0}+[0]"
        $linear: >-
          = layer_pattern($period, None) if is_number(linear_attention_freq) else layer_pattern(linear_attention_freq,
          key.model.layers)
        model.layer_pattern: = replace(replace($linear, '1', 'R'), '0', 'F')
        model.layer_kinds:
          - name: R
            recurrent:
              kind: gated-delta
              heads: = linear_num_value_heads
              key_heads: = linear_num_key_heads
              key_dim: = linear_key_head_dim
              value_dim: = linear_value_head_dim
              convolution: = linear_conv_kernel_dim
          - name: F
      - if: >-
          = $hybrid == None and experimental_attention_variant != None and not like(experimental_attention_variant,
          'gated_delta_net dsa')
        unused:
          experimental_attention_variant: this part of the architecture is not modelled
      - if: = $hybrid != None
        moot: spec is_hybrid_model
      - unmodelled:
          this part of the architecture is not modelled: >-
            spec yaml_cfg is_hybrid_model hybrid_attention_ratio hybrid_mlp_ratio heterogeneous_layers_config_*
            decoder_num_layers decoder_seq_length qk_l2_norm retro_add_retriever use_checkpoint_args enable_mhc_connections
            mtp_use_repeated_layer
