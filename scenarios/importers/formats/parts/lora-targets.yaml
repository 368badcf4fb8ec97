# The modules that get adapters, by PEFT's names or Megatron's.
takes: {role: training}
rules:
  - <role>.lora_targets:
      each: = items(replace(items(<targets>), '|', ' '))
      all all-linear all_linear: null
      q_proj *.q_proj: q_proj
      k_proj *.k_proj: k_proj
      v_proj *.v_proj: v_proj
      o_proj *.o_proj linear_proj: o_proj
      gate_proj *.gate_proj w1: gate_proj
      up_proj *.up_proj w3: up_proj
      down_proj *.down_proj w2 linear_fc2: down_proj
      qkv_proj linear_qkv query_key_value w_pack: [q_proj, k_proj, v_proj]
      gate_up_proj *.gate_up_proj linear_fc1: [gate_proj, up_proj]
