#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "platforms/cluster.hpp"
#include "sim/values/estimate.hpp"
#include "sim/values/model_error.hpp"

// What datasheets do not say. constants.cpp explains each constant; profiles hold their values.
namespace rehearse {

struct GpuConstants {
  double gemm_launch_us, gemm_flops, gemm_memory, gemm_overlap, gemm_cache, gemm_ramp, gemm_split_us;
  double fp8_flops, fp8_ramp;
  double attention_launch_us, attention_flops, attention_memory, attention_block_us, attention_backward;
  double decode_launch_us, decode_flops, decode_memory, decode_block_us;
  double sustained, fp8_training, fp4_training, flash1, flash2, flash3, cudnn, unaligned, host_time,
      speed_spread;
  double engine_compute, engine_attention, engine_kernels;
};

struct LinkConstants {
  double efficiency, base_us, hop_us;
  double small_efficiency, small_base_us, small_hop_us;
  double all_reduce_gain, all_to_all_gain, crowding = 1, proxy_us;
};

struct FrameworkConstants {
  double elementwise, compiled, score_traffic, logit_traffic, optimizer_traffic, recompute_time;
  double cpu_update_traffic, routing_us, routing_skew;
  double launch_us, expert_launch_us, expert_loop_us, adapter_us, dequantise_us, gather_us, pass_ms, step_ms;
  double tp_time, dp_time, pp_time, ep_time, tp_exposed, ep_exposed, overlap_slowdown;
  double activation_memory, state_memory, logit_memory, workspace_gib, fragmentation, stranded, runtime_gib;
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
};

/// Of an RL framework: what it adds around its trainer and its inference engine.
struct LoopConstants {
  double iteration_us, sequence_us, eager_layer_us, eager_sequence_us, lora_launches;
  double switch_s, sync_s, tensor_us, load_ms_per_gb, reshard_ms_per_gb, copy_time, copy_ms;
  double call_ms, token_us, rollout_ms, reward_ms, pass_ms, logit_traffic;
  double role_kernel_time, engine_kernel_time;
};

/// How one site differs from the usual one, for one program on one kind of GPU.
struct SiteConstants {
  double kernel_time, host_time, scale_up_time, network_time;
  double attention_time, low_precision_time, latency_time;
  double range_factor;
};

/// The measurements that may move a constant.
enum class Evidence : std::uint8_t {
  kernels,
  collectives,
  collectives_and_runs,
  inference,
  runs,
  own_runs,
  memory,
  errors
};

struct ConstantInfo {
  std::string_view name;
  Evidence evidence;
  double low;  ///< No fit leaves this range.
  double high;
  double spread;  ///< How far one GPU, link or framework may be from its kin: a deviation of the logarithm.
  std::string_view help;
};

/// Whether it is one of the four ways in which sites differ most, for fits in which each costs a simulation.
bool is_main_site_effect(const ConstantInfo& info);

/// The runs that constants were fitted to.
struct FittedRuns {
  std::map<std::string, std::set<std::string>> measured;  ///< Built in: their features, by kind of workload.
  std::vector<RunTraits> own;                             ///< A user's.
};

/// Values of constants by entry, then by name. An entry inherits what it leaves out along its lineage.
struct Profile : std::map<std::string, std::map<std::string, double, std::less<>>> {
  using map::map;

  FittedRuns runs;
  bool complete = false;  ///< It replaces what it is laid over.
};

inline constexpr auto kConstantGroups =
    std::to_array<std::string_view>({"sites", "gpus", "links", "frameworks", "engines", "rl", "errors"});

/// What a profile calls a framework or an engine that a scenario does not name. Unlike `generic`, it has no
/// heirs.
inline constexpr const char* kUnnamed = "unnamed";

std::vector<ConstantInfo> constants_of_group(std::string_view group);

/// `entry` is of the constant's group.
ConstantInfo constant_info(std::string_view entry, std::string_view name);

/// Throws `SimulationError` if no entry of the lineage has the constant.
double look_up(const Profile& profile, const Lineage& lineage, std::string_view name);

/// `profile` with every value of `changes` set.
Profile overlaid(Profile profile, const Profile& changes);

/// Constants together with the entries that they were taken from.
template <class Values>
struct Resolved : Values {
  Lineage lineage;

  /// Of the most specific entry, without its group.
  [[nodiscard]] std::string name() const { return lineage.back().substr(lineage.back().find('.') + 1); }
};

struct PoolConstants {
  Resolved<GpuConstants> gpu;
  Resolved<LinkConstants> scale_up;
  Resolved<LinkConstants> network;
  std::optional<Resolved<LinkConstants>> tcp;  ///< Each only in a cluster that can have such traffic.
  std::optional<Resolved<LinkConstants>> wan;
  double scale_up_shortfall = 1;  ///< The datasheet's rate over the pool's, if that is lower.
  Resolved<SiteConstants> site;   ///< For the trainer.
  std::map<std::string, Resolved<SiteConstants>> engine_sites;

  /// The factor on the trainer's host time.
  [[nodiscard]] double host_time() const { return gpu.host_time * site.host_time; }

  [[nodiscard]] const LinkConstants& of(Transport transport) const {
    if (transport == Transport::native) return network;
    return (transport == Transport::tcp ? tcp : wan).value();
  }
};

/// What ranges are made from.
struct ErrorBasis {
  std::map<std::string, ErrorScales> scales;  ///< By figure.
  FittedRuns runs;
};

/// All that one simulation uses.
struct Constants {
  std::vector<PoolConstants> pools;
  Resolved<FrameworkConstants> framework;
  std::map<std::string, Resolved<EngineConstants>> engines;  ///< By name.
  std::optional<Resolved<LoopConstants>> loop;
  std::string software;  ///< The framework of training, or of RL, whose site this is.
  std::shared_ptr<const ErrorBasis> errors;

  /// Of a trainer. In RL it routes the tokens that the engine did, with no loss to balance them.
  [[nodiscard]] double routing_skew() const {
    return loop && !engines.empty() ? engines.begin()->second.routing_skew : framework.routing_skew;
  }

  /// The factors on the kernels of a trainer and of an engine in a pool.
  [[nodiscard]] double kernel_time(int pool) const {
    return pools[pool].site.kernel_time * (loop ? loop->role_kernel_time : 1);
  }
  [[nodiscard]] double kernel_time(int pool, const std::string& engine) const {
    return pools[pool].engine_sites.at(engine).kernel_time * (loop ? loop->engine_kernel_time : 1);
  }
};

/// `frameworks` names the framework's ancestors and then itself.
Constants resolve_constants(const Profile& profile, const Cluster& cluster,
                            const std::vector<std::string>& frameworks);

/// The name of an engine's entry among the sites, where it serves.
inline std::string serving_software(const std::string& engine) { return engine + " serving"; }

void add_engine(const Profile& profile, const std::string& name, Constants& constants);

/// `names` are the RL framework's ancestors and itself. Add its engines after it.
void add_loop(const Profile& profile, std::vector<std::string> names,
              const std::optional<std::string>& release, Constants& constants);

ErrorScales error_scales(const Profile& profile, const std::string& figure);

/// Visits each scale, to read or to change it.
void for_each_scale(ErrorScales& scales, const std::function<void(const ConstantInfo&, double&)>& visit);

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
