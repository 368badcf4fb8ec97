# In Megatron-DeepSpeed, --num-experts is a list: one count for all layers that have experts, or one for each.
defaults:
  expert_interval: 2
  topk: 1
  $first_count: = capture(items(num_experts), '^([0-9]+)')
rules:
  - if: = not given('model.experts') and len(items(replace(replace(items(num_experts), ',', ' '), $first_count, ''))) > 0
    refuse:
      num_experts: layers with unlike numbers of experts cannot be simulated; add --set model.experts=N
  - if: = (given('model.experts') or $first_count > 1) and expert_interval <= key.model.layers
    model.experts: = $first_count
    model.top_k: = topk
    model.shared_experts: = 1 if mlp_type == 'residual' else None
    model.dense_layers: = key.model.layers - key.model.layers // expert_interval
    then:
      - if: = expert_interval > 1
        assume: One layer in {expert_interval} has experts; here the dense layers are put first.
      - assume: >-
          DeepSpeed fills each expert to a capacity, and runs them one by one; here they get just their tokens, in grouped
          GEMMs.
    else:
      - moot: moe_* use_tutel
