#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/cluster.hpp"
#include "sim/values/estimate.hpp"

// What datasheets do not say. constants.cpp explains each constant; profiles hold their values.
namespace rehearse {

struct GpuConstants {
  double gemm_launch_us, gemm_flops, gemm_memory, gemm_overlap, gemm_cache, gemm_ramp, gemm_split_us;
  double fp8_flops, fp8_ramp;
  double attention_launch_us, attention_flops, attention_memory, attention_block_us, attention_backward;
  double decode_launch_us, decode_flops, decode_memory, decode_block_us;
  double sustained, fp8_training, fp4_training, flash1, flash2, cudnn, unaligned, host_time, speed_spread;
  double engine_compute, engine_attention, engine_kernels;
  double error;
};

struct LinkConstants {
  double efficiency, base_us, hop_us;
  double small_efficiency, small_base_us, small_hop_us;
  double all_reduce_gain, all_to_all_gain;
};

struct FrameworkConstants {
  double elementwise, compiled, score_traffic, logit_traffic, optimizer_traffic, recompute_time;
  double cpu_update_traffic;
  double launch_us, expert_launch_us, expert_loop_us, adapter_us, dequantise_us, gather_us, pass_ms, step_ms;
  double tp_time, dp_time, pp_time, ep_time, tp_exposed, ep_exposed, overlap_slowdown;
  double activation_memory, state_memory, logit_memory, workspace_gib, fragmentation, stranded, runtime_gib;
  double error;
};

/// Of an inference engine, such as vLLM.
struct EngineConstants {
  double gemm_time, expert_time, attention_time, collective_latency, logit_traffic, routing_variety;
  double kernel_launch, large_gemm_time, prefill_attention_time, dispatch_us, dispatch_time, routing_skew,
      acceptance;
  double layer_us, expert_layer_us, iteration_us, sequence_us, planning_us, planning_ms, launch_us,
      expert_launches;
  double front_end_ms, handoff_ms, request_us, tokenise_us;
  double workspace_gib;
  double error, ttft_error;
};

/// Of an RL framework: what it adds around its trainer and its inference engine.
struct LoopConstants {
  double iteration_us, sequence_us, eager_layer_us, eager_sequence_us, lora_launches;
  double switch_s, sync_s, tensor_us, load_ms_per_gb, reshard_ms_per_gb, copy_time, copy_ms;
  double call_ms, token_us, reward_ms;
  double error;
};

/// The measurements that may move a constant.
enum class Evidence : std::uint8_t {
  kernels,
  collectives,
  collectives_and_runs,
  inference,
  runs,
  memory,
  errors
};

struct ConstantInfo {
  std::string_view name;
  Evidence evidence;
  double low;  ///< The plausible range.
  double high;
  double spread;  ///< How far one GPU, link or framework may be from its kin: a deviation of the logarithm.
  std::string_view help;
};

/// Values of constants by entry, then by name. An entry inherits what it leaves out along its lineage.
using Profile = std::map<std::string, std::map<std::string, double, std::less<>>>;

inline constexpr auto kConstantGroups =
    std::to_array<std::string_view>({"gpus", "links", "frameworks", "engines", "rl"});

std::vector<ConstantInfo> constants_of_group(std::string_view group);

/// Throws `SimulationError` if no entry of the lineage has the constant.
double look_up(const Profile& profile, const Lineage& lineage, std::string_view name);

/// `profile` with every value of `changes` set.
Profile overlaid(Profile profile, const Profile& changes);

/// Constants together with the entries that they were taken from.
template <class Values>
struct Resolved : Values {
  Lineage lineage;
  bool measured = false;  ///< Whether runs on the most specific entry were fitted.
};

struct PoolConstants {
  Resolved<GpuConstants> gpu;
  Resolved<LinkConstants> scale_up;
  Resolved<LinkConstants> network;
  std::optional<Resolved<LinkConstants>> tcp;  ///< Each only in a cluster that can have such traffic.
  std::optional<Resolved<LinkConstants>> wan;
  double scale_up_shortfall = 1;  ///< The datasheet's rate over the pool's, if that is lower.

  [[nodiscard]] const LinkConstants& of(Transport transport) const {
    if (transport == Transport::native) return network;
    return (transport == Transport::tcp ? tcp : wan).value();
  }
};

/// All that one simulation uses.
struct Constants {
  std::vector<PoolConstants> pools;
  Resolved<FrameworkConstants> framework;
  std::map<std::string, Resolved<EngineConstants>> engines;  ///< By name.
  std::optional<Resolved<LoopConstants>> loop;
};

/// `frameworks` names the framework's ancestors and then itself.
Constants resolve_constants(const Profile& profile, const Cluster& cluster,
                            const std::vector<std::string>& frameworks);

void add_engine(const Profile& profile, const std::string& name, Constants& constants);

/// `names` are the RL framework's ancestors, itself, and its release if that is given.
Resolved<LoopConstants> resolve_loop(const Profile& profile, const std::vector<std::string>& names);

/// Nudges, one at a time, the constants that `evidence` may move, and watches `predict`, which must read
/// `constants`. Those that change nothing are left out.
std::vector<Sensitivity> sensitivities(Constants& constants, Evidence evidence,
                                       const std::function<double()>& predict);

/// The same for several predictions at once, and for the constants that `moves` picks. `nudge` is a
/// logarithm.
std::vector<std::vector<Sensitivity>> sensitivities(
    Constants& constants, const std::function<bool(const Lineage&, const ConstantInfo&)>& moves, double nudge,
    const std::function<std::vector<double>()>& predict);

/// Visits every constant, to read or to change it.
void for_each_constant(Constants& constants,
                       const std::function<void(const Lineage&, const ConstantInfo&, double&)>& visit);

}  // namespace rehearse
