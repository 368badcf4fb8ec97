# Constants fitted by rehearse calibrate.
format: 2
engines:
  generic:
    attention_time: 1.009
    collective_latency: 0.5722
    dispatch_time: 1.22
    dispatch_us: 29.52
    expert_launches: 1.795
    expert_layer_us: 22.71
    expert_time: 1.096
    front_end_ms: 6.479
    gemm_time: 0.9346
    handoff_ms: 28.69
    iteration_us: 583.1
    kernel_launch: 0.5468
    large_gemm_time: 1.109
    launch_us: 580
    layer_us: 16.46
    logit_traffic: 17.96
    planning_ms: 1.334
    planning_us: 18.97
    prefill_attention_time: 1.132
    routing_skew: 0.5867
    routing_variety: 0.5776
    sequence_us: 7.199
errors:
  rl:
    experts: 0.09668
    generation: 0.2004
    host: 0.2148
    kernels: 0.08149
    network: 0.4049
    reach: 5.148
    repeat: 0.08144
    scale_up: 0.3048
    site_wide: 0.3515
    unmeasured: 0.05094
    update: 0.1743
    whole: 0.05378
  tpot:
    experts: 0.2191
    generation: 0.1911
    host: 1.388
    kernels: 0.1384
    network: 0.3518
    reach: 9.812
    repeat: 0.07378
    scale_up: 0.2368
    site_wide: 0.7864
    unmeasured: 0.04179
    update: 0.1911
    whole: 0.04756
  training:
    experts: 0.06579
    generation: 0.1879
    host: 0.2328
    kernels: 0.1098
    network: 0.4335
    reach: 7.546
    repeat: 0.0243
    scale_up: 0.4154
    site_wide: 0.3485
    unmeasured: 0.0428
    update: 0.1878
    whole: 0.0433
  ttft:
    experts: 0.1612
    generation: 0.1889
    host: 0.2493
    kernels: 0.07528
    network: 0.3753
    reach: 5.832
    repeat: 0.214
    scale_up: 0.2961
    site_wide: 0.3859
    unmeasured: 0.04386
    update: 0.1889
    whole: 0.4279
frameworks:
  generic:
    compiled: 0.5918
    dp_time: 1.451
    elementwise: 2.372
    ep_exposed: 0.4077
    ep_time: 1.185
    expert_launch_us: 19.59
    fragmentation: 0.1935
    launch_us: 73.69
    logit_traffic: 50.42
    optimizer_traffic: 50.9
    overlap_slowdown: 0.2669
    pass_ms: 0.6967
    pp_time: 1.253
    recompute_time: 0.8804
    routing_us: 1366
    score_traffic: 1.305
    step_ms: 10.93
    tp_exposed: 0.5083
    tp_time: 1.211
  transformers: {launch_us: 42.11}
gpus:
  a100-pcie-80gb:
    attention_backward: 0.6475
    attention_flops: 0.8922
    attention_launch_us: 104.4
    attention_memory: 0.2902
    gemm_flops: 1
  a100-sxm-80gb:
    attention_block_us: 0.2985
    attention_flops: 0.5913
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
    fp8_flops: 0.7322
    gemm_cache: 3.519
    gemm_flops: 0.9275
    gemm_split_us: 1.659
  ampere:
    attention_memory: 0.4882
    decode_block_us: 3.134
    decode_memory: 0.7997
    gemm_memory: 0.8352
  b200:
    attention_launch_us: 11.35
    decode_launch_us: 9.173
    fp8_flops: 1
    gemm_split_us: 3.293
  b300: {sustained: 0.9201}
  blackwell:
    attention_block_us: 3.634
    attention_flops: 0.5519
    attention_launch_us: 11.92
    decode_block_us: 1.332
    decode_launch_us: 10.05
    fp8_ramp: 34.83
    gemm_flops: 0.7215
    gemm_launch_us: 2.084
  gb200:
    attention_flops: 0.5145
    decode_block_us: 1.201
    decode_memory: 0.9461
    fp8_ramp: 35.75
    gemm_cache: 3.349
    sustained: 0.9101
  gb300: {sustained: 0.9701}
  generic:
    attention_backward: 0.8023
    attention_block_us: 1.965
    attention_flops: 0.6428
    attention_launch_us: 12.88
    attention_memory: 0.5502
    cudnn: 1.258
    decode_block_us: 2.725
    decode_flops: 0.4966
    decode_launch_us: 12.05
    decode_memory: 0.9358
    engine_attention: 1.009
    engine_compute: 1.006
    engine_kernels: 0.9862
    flash2: 0.9773
    fp4_training: 0.7909
    fp8_flops: 0.9719
    fp8_ramp: 13.25
    gemm_cache: 3.127
    gemm_flops: 0.8771
    gemm_launch_us: 2.604
    gemm_memory: 0.7896
    gemm_overlap: 3.681
    gemm_ramp: 93.03
    gemm_split_us: 2.917
    host_time: 1.017
    speed_spread: 0.01247
    sustained: 0.8801
  h100-96gb-hbm2e-500w: {sustained: 0.7401}
  h100-sxm-80gb: {decode_memory: 1, gemm_cache: 4.193}
  h20:
    attention_flops: 1
    attention_memory: 0.5772
    decode_launch_us: 19.94
    fp8_flops: 1
    fp8_ramp: 0.5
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
  hopper:
    cudnn: 1.045
    flash2: 0.5375
    gemm_memory: 0.9443
    gemm_overlap: 2.352
  l40s:
    attention_flops: 0.5247
    decode_launch_us: 9.476
    gemm_cache: 3.8
    gemm_launch_us: 1.053
    gemm_memory: 0.8341
    gemm_overlap: 12.23
  mi300x: {fp8_ramp: 2.486}
  rtx-4090: {attention_block_us: 1.035, attention_flops: 0.8041}
  t4: {sustained: 0.39}
  volta:
    gemm_cache: 2.01
    gemm_launch_us: 10.9
    gemm_memory: 0.5525
    gemm_overlap: 10.81
    gemm_split_us: 4.828
links:
  efa: {base_us: 390.1, efficiency: 0.6178, small_base_us: 96.07}
  efa-ampere: {base_us: 512.1, small_base_us: 129.5, small_efficiency: 0.2106}
  efa-turing:
    base_us: 290.7
    efficiency: 0.1966
    small_base_us: 54.69
    small_efficiency: 0.6079
  efa-volta: {base_us: 862.8, efficiency: 0.1862, small_efficiency: 0.4127}
  infiniband: {base_us: 23.09, small_base_us: 3.877, small_hop_us: 2.261}
  nvlink:
    all_reduce_gain: 1.156
    base_us: 33.25
    efficiency: 0.7
    hop_us: 1.941
    small_hop_us: 1.188
  nvlink-ampere:
    all_reduce_gain: 1.087
    all_to_all_gain: 0.9568
    base_us: 37.89
    small_base_us: 8.977
    small_efficiency: 0.2238
    small_hop_us: 1.748
  nvlink-blackwell: {small_base_us: 9.756, small_efficiency: 0.3944}
  nvlink-hopper:
    all_to_all_gain: 0.9532
    base_us: 19.98
    crowding: 0.8487
    hop_us: 0.9367
    small_base_us: 5.732
    small_efficiency: 0.4467
    small_hop_us: 0.7328
  nvlink-volta:
    all_reduce_gain: 1.343
    base_us: 33.82
    efficiency: 0.4914
    small_hop_us: 1.67
  pcie: {small_efficiency: 0.5235}
  pcie-ada:
    all_to_all_gain: 1.126
    base_us: 13.88
    efficiency: 0.6285
    small_base_us: 5.492
  rdma: {all_reduce_gain: 0.8776, small_hop_us: 3.016}
  roce: {all_reduce_gain: 0.775, base_us: 48.62, small_efficiency: 0.1093}
rl:
  generic:
    copy_ms: 335.3
    copy_time: 2.734
    eager_layer_us: 524.9
    eager_sequence_us: 37.36
    engine_kernel_time: 1.163
    iteration_us: 946.9
    pass_ms: 14.23
    role_kernel_time: 1.09
    sequence_us: 12.87
    switch_s: 5.576
    sync_s: 1.63
    tensor_us: 308.8
  slime: {copy_time: 7.291}
  verl: {pass_ms: 22.52, switch_s: 4.196}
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
# rehearse calibrate, checksum ead64192b443d269
