#pragma once

// Made-up logs, in the formats that the frameworks print.
namespace rehearse::test {

inline constexpr const char* kMegatronLog = R"(training ...
 [2026-03-01 10:00:09] iteration        1/     100 | consumed samples:           32 | elapsed time per iteration (ms): 9000.0 | learning rate: 1.0E-05 | global batch size:    32 | lm loss: 1.2E+01 |
[Rank 0] (after 1 iterations) memory (MB) | allocated: 40000.0 | max allocated: 61440.0 | reserved: 65000.0 | max reserved: 65000.0
[Rank 8] (after 1 iterations) memory (MB) | allocated: 40000.0 | max allocated: 51200.0 | reserved: 55000.0 | max reserved: 55000.0
 [2026-03-01 10:00:12] iteration        2/     100 | consumed samples:           96 | elapsed time per iteration (ms): 3100.0 | learning rate: 1.0E-05 | global batch size:    64 | lm loss: 1.1E+01 |
 [2026-03-01 10:00:15] iteration        3/     100 | consumed samples:          160 | elapsed time per iteration (ms): 2500.0 | learning rate: 1.0E-05 | global batch size:    64 | lm loss: 1.1E+01 |
 [2026-03-01 10:00:17] iteration        4/     100 | consumed samples:          224 | elapsed time per iteration (ms): 2490.0 | learning rate: 1.0E-05 | global batch size:    64 | lm loss: 1.0E+01 |
 [2026-03-01 10:00:47] iteration        5/     100 | consumed samples:          288 | elapsed time per iteration (ms): 30000.0 | learning rate: 1.0E-05 | global batch size:    64 | lm loss: 1.0E+01 |
)";

inline constexpr const char* kTorchtitanLog =
    R"([titan] 2026-03-01 10:00:00,100 - root - INFO - Training starts at step 1
[titan] 2026-03-01 10:00:20,100 - root - INFO - step:  1  loss: 12.2511  grad_norm:  4.1  memory: 70.00GiB(88.38%)  tps: 812  tflops: 41.80  mfu: 4.23%
[titan] 2026-03-01 10:00:43,100 - root - INFO - step: 10  loss:  9.9012  grad_norm:  3.2  memory: 64.50GiB(81.44%)  tps: 6,400  tflops: 329.47  mfu: 33.31%
[titan] 2026-03-01 10:00:43,101 - root - INFO - step: 10  loss:  9.9012  grad_norm:  3.2  memory: 64.25GiB(81.12%)  tps: 6,400  tflops: 329.47  mfu: 33.31%
[titan] 2026-03-01 10:01:08,100 - root - INFO - step: 20  loss:  8.3013  grad_norm:  2.3  memory: 64.50GiB(81.44%)  tps: 6,410  tflops: 329.98  mfu: 33.37%
)";

inline constexpr const char* kTransformersLog =
    R"(Loading checkpoint shards: 100%|##########| 4/4 [01:20<00:00, 20.00s/it]
  1%|          | 1/100 [00:05<08:15,  5.00s/it]
  2%|          | 2/100 [00:07<04:05,  2.50s/it]
{'loss': 1.92, 'grad_norm': 0.8, 'learning_rate': 2e-05, 'epoch': 0.02}
 50%|#####     | 1/2 [00:00<00:00,  4.00it/s]
  3%|          | 3/100 [00:10<03:52,  2.40s/it]
***** train metrics *****
  before_init_mem_gpu        =    15360MB
  init_mem_gpu_alloc_delta   =        0MB
  train_mem_gpu_alloc_delta  =    25600MB
  train_mem_gpu_peaked_delta =    10240MB
)";

inline constexpr const char* kSlimeLog = R"(starting
(MegatronTrainRayActor pid=1) rollout 0: {'rollout/response_lengths': 880.0, 'rollout/truncated': 0.01, 'rollout/total_lengths': 1030.0}
(MegatronTrainRayActor pid=1) perf 0: {'perf/update_weights_time': 3.0, 'perf/train_wait_time': 95.0, 'perf/actor_train_time': 40.0, 'perf/step_time': 150.0}
(MegatronTrainRayActor pid=1) rollout 1: {'rollout/response_lengths': 900.0, 'rollout/truncated': 0.01, 'rollout/total_lengths': 1050.0}
(MegatronTrainRayActor pid=1) perf 1: {'perf/save_model_time': 20.0, 'perf/update_weights_time': 2.0, 'perf/train_wait_time': 80.0, 'perf/log_probs_time': 10.0, 'perf/actor_train_time': 30.0, 'perf/step_time': 120.0}
(RolloutManager pid=2) eval 1: {'eval/aime': 0.3}
(MegatronTrainRayActor pid=1) rollout 2: {'rollout/response_lengths': 910.0, 'rollout/truncated': 0.01, 'rollout/total_lengths': 1060.0}
(MegatronTrainRayActor pid=1) perf 2: {'perf/update_weights_time': 2.0, 'perf/train_wait_time': 400.0, 'perf/actor_train_time': 30.0, 'perf/step_time': 440.0}
)";

inline constexpr const char* kNemoRlLog = R"(========================= Step 1/3 =========================
  • Mean Generation Length: 800.0000
  • Total step time: 140.00s
  • generation: 80.00s (57.1%)
========================= Step 2/3 =========================
  • Mean Generation Length: 820.0000
  • Total step time: 90.00s
  • generation: 50.00s (55.6%)
  • policy_training: 20.00s (22.2%)
  • policy_and_reference_logprobs: 12.00s (13.3%)
  • prepare_for_generation/total: 6.00s (6.7%)
  • prepare_for_generation/transfer_and_update_weights: 4.00s (4.4%)
  • training_prep: 2.00s (2.2%)
========================= Step 3/3 =========================
▶ Starting validation at step 3...
  • Mean Generation Length: 830.0000
  • Total step time: 200.00s
  • generation: 50.00s (25.0%)
)";

}  // namespace rehearse::test
