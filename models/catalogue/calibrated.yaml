# Constants fitted by rehearse calibrate.
format: 2
engines:
  generic:
    attention_time: 1.005
    collective_latency: 0.5049
    dispatch_time: 1.15
    dispatch_us: 26.14
    expert_launches: 1.807
    expert_layer_us: 28.69
    expert_time: 1.034
    front_end_ms: 5.356
    gemm_time: 0.9963
    handoff_ms: 27.1
    iteration_us: 513.7
    kernel_launch: 0.4689
    large_gemm_time: 1.102
    launch_us: 558.9
    layer_us: 15.25
    planning_us: 19.04
    prefill_attention_time: 1.105
    routing_skew: 0.5146
    routing_variety: 0.5995
    sequence_us: 9.721
errors:
  rl:
    experts: 0.08849
    generation: 0.1874
    host: 0.1915
    reach: 5.283
    repeat: 0.07378
    site_wide: 0.3459
    unmeasured: 0.04922
    update: 0.1644
    whole: 0.04975
  tpot:
    experts: 0.2214
    host: 1.354
    kernels: 0.1119
    network: 0.3321
    reach: 8.8
    repeat: 0.07305
    scale_up: 0.2194
    site_wide: 0.8174
    unmeasured: 0.03914
    whole: 0.04273
  training:
    experts: 0.06717
    host: 0.2303
    kernels: 0.1162
    network: 0.4445
    reach: 7.901
    repeat: 0.0434
    scale_up: 0.4158
    site_wide: 0.3229
    unmeasured: 0.04275
    whole: 0.04855
  ttft:
    experts: 0.1531
    host: 0.2454
    kernels: 0.07441
    network: 0.371
    reach: 5.458
    repeat: 0.2607
    scale_up: 0.2809
    site_wide: 0.3933
    unmeasured: 0.04337
    whole: 0.4373
frameworks:
  generic:
    dp_time: 1.303
    elementwise: 2.085
    ep_time: 1.2
    expert_launch_us: 19.92
    fragmentation: 0.1381
    launch_us: 71.89
    logit_traffic: 44.8
    overlap_slowdown: 0.188
    pass_ms: 0.5687
    recompute_time: 0.9069
    routing_us: 1384
    score_traffic: 1.243
    step_ms: 14.44
    tp_exposed: 0.4667
    tp_time: 1.193
  transformers: {launch_us: 41.08}
gpus:
  a100-pcie-80gb:
    attention_backward: 0.6475
    attention_flops: 0.8922
    attention_launch_us: 104.4
    attention_memory: 0.2902
    gemm_flops: 1
  a100-sxm-80gb:
    attention_block_us: 0.2986
    attention_flops: 0.5913
    decode_block_us: 3.134
    decode_flops: 0.1059
    decode_launch_us: 17.12
    gemm_cache: 2.801
    gemm_flops: 0.8559
    gemm_launch_us: 3.424
    gemm_overlap: 2.614
    gemm_split_us: 2.526
  a40: {gemm_cache: 3.966}
  ada:
    attention_launch_us: 8.003
    attention_memory: 1
    gemm_cache: 3.519
    gemm_split_us: 1.659
  ampere:
    attention_memory: 0.4882
    decode_memory: 0.7997
    gemm_memory: 0.8352
    sustained: 0.9971
  b200:
    attention_launch_us: 11.35
    decode_launch_us: 9.173
    fp8_flops: 1
    gemm_split_us: 3.293
  b300: {sustained: 0.9173}
  blackwell:
    attention_block_us: 3.634
    attention_flops: 0.5519
    attention_launch_us: 11.92
    decode_block_us: 1.332
    decode_launch_us: 10.05
    fp8_ramp: 35.02
    gemm_flops: 0.7215
    gemm_launch_us: 2.084
  cdna: {fp8_ramp: 2.489}
  gb200:
    attention_flops: 0.5145
    decode_block_us: 1.201
    decode_memory: 0.9461
    fp8_ramp: 35.63
    gemm_cache: 3.349
    sustained: 0.9074
  gb300: {sustained: 0.9672}
  generic:
    attention_backward: 0.8023
    attention_block_us: 1.965
    attention_flops: 0.6428
    attention_launch_us: 12.88
    attention_memory: 0.5502
    cudnn: 1.152
    decode_block_us: 2.725
    decode_flops: 0.4966
    decode_launch_us: 12.05
    decode_memory: 0.9358
    engine_attention: 1.005
    engine_compute: 1.002
    engine_kernels: 0.9799
    flash2: 0.998
    fp4_training: 0.7951
    fp8_flops: 0.9729
    fp8_ramp: 13.13
    fp8_training: 0.9936
    gemm_cache: 3.127
    gemm_flops: 0.8771
    gemm_launch_us: 2.604
    gemm_memory: 0.7896
    gemm_overlap: 3.68
    gemm_ramp: 93.03
    gemm_split_us: 2.917
    host_time: 1.007
    sustained: 0.8775
  h100-96gb-hbm2e-500w: {sustained: 0.7054}
  h100-sxm-80gb: {decode_memory: 1, gemm_memory: 0.9443, gemm_overlap: 2.352}
  h20:
    attention_flops: 1
    attention_memory: 0.5772
    decode_launch_us: 19.94
    fp8_flops: 1
    fp8_ramp: 0.5302
  h200-sxm-141gb:
    attention_memory: 0.4396
    decode_block_us: 3.037
    decode_launch_us: 11.42
    decode_memory: 0.8791
    fp8_flops: 0.6759
    fp8_ramp: 6.927
    gemm_flops: 0.8921
    gemm_memory: 0.8244
    gemm_overlap: 3.603
    gemm_ramp: 160.1
  hopper: {flash2: 0.5489, gemm_cache: 4.193, sustained: 0.8388}
  l40s:
    attention_flops: 0.5247
    decode_launch_us: 9.476
    fp8_flops: 0.7711
    gemm_cache: 3.8
    gemm_launch_us: 1.053
    gemm_memory: 0.8341
    gemm_overlap: 12.23
  rtx-2080-ti: {sustained: 0.9971}
  rtx-4090:
    attention_block_us: 1.035
    attention_flops: 0.8041
    gemm_flops: 0.9275
  t4: {sustained: 0.3889}
  v100-16gb: {gemm_cache: 2.01, gemm_overlap: 10.81}
  volta: {gemm_launch_us: 10.9, gemm_memory: 0.5525, gemm_split_us: 4.828}
links:
  efa: {base_us: 390, efficiency: 0.6178, small_base_us: 96.05}
  efa-ampere: {base_us: 512, small_base_us: 129.5, small_efficiency: 0.2106}
  efa-turing:
    base_us: 290.7
    efficiency: 0.1967
    small_base_us: 54.68
    small_efficiency: 0.6078
  efa-volta: {base_us: 862.8, efficiency: 0.1862, small_efficiency: 0.4127}
  infiniband: {base_us: 23.02, small_base_us: 3.748, small_hop_us: 2.312}
  nvlink:
    all_reduce_gain: 1.156
    base_us: 33.29
    efficiency: 0.7
    hop_us: 1.944
    small_hop_us: 1.188
  nvlink-ampere:
    all_reduce_gain: 1.087
    all_to_all_gain: 0.9566
    base_us: 37.85
    small_base_us: 8.978
    small_efficiency: 0.2238
    small_hop_us: 1.747
  nvlink-blackwell: {small_base_us: 9.755, small_efficiency: 0.3944}
  nvlink-hopper:
    all_to_all_gain: 0.9531
    base_us: 19.99
    hop_us: 0.936
    small_base_us: 5.732
    small_efficiency: 0.4466
    small_hop_us: 0.7328
  nvlink-volta: {all_reduce_gain: 1.34, efficiency: 0.4915, small_hop_us: 1.672}
  pcie: {efficiency: 0.6285, small_base_us: 5.492, small_efficiency: 0.5235}
  pcie-ada: {all_to_all_gain: 1.126, base_us: 13.88}
  rdma: {all_reduce_gain: 0.8778, small_hop_us: 3.045}
  roce: {all_reduce_gain: 0.7752, base_us: 48.58, small_efficiency: 0.1094}
rl:
  generic:
    copy_ms: 339.2
    copy_time: 2.786
    eager_layer_us: 523.3
    eager_sequence_us: 37.51
    engine_kernel_time: 1.16
    iteration_us: 967
    pass_ms: 14.93
    role_kernel_time: 1.108
    sequence_us: 12.27
    switch_s: 5.439
    sync_s: 1.6
    tensor_us: 318.6
  slime: {copy_time: 7.429}
  verl: {pass_ms: 24.82, switch_s: 4.094}
measured:
  rl:
    - LoRA
    - agents
    - eager decoding
    - experts
    - fp8
    - full recomputation
    - generation that runs ahead
    - much preemption
    - rollouts on sglang
    - rollouts on vllm
    - sharded weights
    - the GPU 'a100-sxm-40gb'
    - the GPU 'a100-sxm-80gb'
    - the GPU 'b300'
    - the GPU 'gb200'
    - the GPU 'h100-sxm-80gb'
    - the GPU 'h20'
    - the GPU 'h200-sxm-141gb'
    - the GPU 'mi300x'
    - the framework 'nemo-rl'
    - the framework 'slime'
    - the framework 'trl'
    - the framework 'verl'
  serving:
    - data-parallel attention
    - experts
    - prefill replicas
    - quantised weights
    - speculation
    - the GPU 'b200'
    - the GPU 'b300'
    - the GPU 'gb200'
    - the GPU 'gb300'
    - the GPU 'h100-sxm-80gb'
    - the GPU 'h20'
    - the GPU 'h200-sxm-141gb'
    - the GPU 'h800'
    - the GPU 'mi300x'
    - the GPU 'mi355x'
    - the GPU 'rtx-4090'
    - the framework 'atom'
    - the framework 'sglang'
    - the framework 'trtllm'
    - the framework 'vllm'
  training:
    - DeepEP
    - LoRA
    - compiled layers
    - experts
    - fp32
    - fp4
    - fp8
    - full recomputation
    - listed stages
    - offloading
    - overlapped tensor-parallel traffic
    - quantised base weights
    - sharded weights
    - the GPU 'a100-sxm-80gb'
    - the GPU 'b200'
    - the GPU 'b300'
    - the GPU 'gb200'
    - the GPU 'gb300'
    - the GPU 'gh200-96gb'
    - the GPU 'h100-96gb-hbm2e-500w'
    - the GPU 'h100-sxm-80gb'
    - the GPU 'h200-sxm-141gb'
    - the GPU 'mi355x'
    - the GPU 'rtx-2080-ti'
    - the GPU 'rtx-3090'
    - the GPU 't4'
    - the GPU 'titan-rtx'
    - the GPU 'v100-16gb'
    - the framework 'composer-fsdp'
    - the framework 'deepspeed'
    - the framework 'megatron-bridge'
    - the framework 'megatron-core'
    - the framework 'megatron-deepspeed'
    - the framework 'megatron-lm'
    - the framework 'nanotron'
    - the framework 'nemo'
    - the framework 'nemo-automodel'
    - the framework 'pytorch-fsdp'
    - the framework 'torchtitan'
    - the framework 'torchtune'
    - the framework 'transformers'
    - the schedule zb-1p
    - the schedule zb-2p
# rehearse calibrate, checksum f1510718bf6e8a0a
