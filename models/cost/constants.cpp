#include "models/cost/constants.hpp"

#include <boost/range/adaptor/reversed.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "sim/append.hpp"

namespace rehearse {
namespace {

template <class Values>
struct Constant {
  double Values::*member;
  ConstantInfo info;
};

using enum Evidence;

// clang-format off
const std::vector<Constant<GpuConstants>>& table_of(const GpuConstants& /*unused*/) {
  using G = GpuConstants;
  static const std::vector<Constant<G>> table{
    {&G::gemm_launch_us, {"gemm_launch_us", kernels, 0.3, 40, 0.6, "GPU time of an empty kernel."}},
    {&G::gemm_flops, {"gemm_flops", kernels, 0.25, 1, 0.2, "Share of peak FLOP/s that a GEMM tile reaches in a burst."}},
    {&G::gemm_memory, {"gemm_memory", kernels, 0.3, 1, 0.15, "Share of memory bandwidth that kernels reach."}},
    {&G::gemm_overlap, {"gemm_overlap", kernels, 1, 20, 0.5, "Exponent that joins compute and memory time: 1 adds them, 20 takes the larger."}},
    {&G::gemm_cache, {"gemm_cache", kernels, 1, 20, 0.4, "Cache bandwidth over memory bandwidth."}},
    {&G::gemm_ramp, {"gemm_ramp", kernels, 5, 1000, 0.8, "A tile's start-up, in steps of the inner dimension."}},
    {&G::gemm_split_us, {"gemm_split_us", kernels, 0.5, 60, 0.6, "Cost of splitting the inner dimension."}},
    {&G::fp8_flops, {"fp8_flops", kernels, 0.3, 1, 0.3, "Share of its nominal speed-up that an FP8 GEMM of an inference engine keeps."}},
    {&G::fp8_ramp, {"fp8_ramp", kernels, 0.5, 100, 0.8, "Factor on `gemm_ramp` in those GEMMs."}},
    {&G::attention_launch_us, {"attention_launch_us", kernels, 1, 150, 0.6, "GPU time of an empty attention kernel."}},
    {&G::attention_flops, {"attention_flops", kernels, 0.2, 1, 0.25, "Share of peak FLOP/s in the best fused attention."}},
    {&G::attention_memory, {"attention_memory", kernels, 0.15, 1, 0.5, "Share of memory bandwidth in fused attention."}},
    {&G::attention_block_us, {"attention_block_us", kernels, 0.01, 10, 1, "Cost of a block of 128 queries of one head."}},
    {&G::attention_backward, {"attention_backward", kernels, 0.5, 1.3, 0.15, "Speed of backward attention relative to forward."}},
    {&G::decode_launch_us, {"decode_launch_us", kernels, 2, 50, 0.5, "GPU time of an empty decode-attention kernel."}},
    {&G::decode_flops, {"decode_flops", kernels, 0.05, 1, 0.6, "Share of peak FLOP/s in decode attention."}},
    {&G::decode_memory, {"decode_memory", kernels, 0.4, 1, 0.15, "Share of memory bandwidth in decode attention."}},
    {&G::decode_block_us, {"decode_block_us", kernels, 0.01, 10, 1, "Cost of one sequence and key-value head in decode."}},
    {&G::sustained, {"sustained", runs, 0.3, 1, 0.08, "FLOP/s in long runs, under the power limit, relative to a burst."}},
    {&G::fp8_training, {"fp8_training", runs, 0.5, 1, 0.1, "Share of its nominal speed-up that an FP8 GEMM keeps in training."}},
    {&G::fp4_training, {"fp4_training", runs, 0.3, 1, 0.1, "The same for FP4."}},
    {&G::flash1, {"flash1", runs, 0.1, 1.1, 0.15, "Speed of FlashAttention 1 relative to the benchmarks' kernel."}},
    {&G::flash2, {"flash2", runs, 0.2, 1.4, 0.15, "Speed of FlashAttention 2 relative to the benchmarks' kernel."}},
    {&G::flash3, {"flash3", runs, 0.5, 1.45, 0.15, "Speed of FlashAttention 3 relative to the benchmarks' kernel."}},
    {&G::cudnn, {"cudnn", runs, 0.5, 1.45, 0.15, "Speed of cuDNN attention relative to the benchmarks' kernel."}},
    {&G::unaligned, {"unaligned", runs, 1, 12, 0.1, "Slowdown of a GEMM with a dimension that 8 does not divide."}},
    {&G::host_time, {"host_time", runs, 0.3, 3, 0.08, "Factor on host time, for the CPUs that come with this GPU."}},
    {&G::speed_spread, {"speed_spread", runs, 0.001, 0.06, 0.2, "Relative standard deviation of speed between GPUs; a step waits for the slowest."}},
    {&G::engine_compute, {"engine_compute", inference, 0.5, 2.5, 0.1, "Factor on inference engines' large GEMMs on this GPU, for its power limit and their tuning."}},
    {&G::engine_attention, {"engine_attention", inference, 0.4, 2.5, 0.1, "The same for their attention in decoding."}},
    {&G::engine_kernels, {"engine_kernels", inference, 0.4, 3, 0.2, "The same for their small kernels."}},
  };
  return table;
}

const std::vector<Constant<LinkConstants>>& table_of(const LinkConstants& /*unused*/) {
  using L = LinkConstants;
  static const std::vector<Constant<L>> table{
    {&L::efficiency, {"efficiency", collectives_and_runs, 0.15, 1, 0.25, "Share of the line rate that large messages reach."}},
    {&L::base_us, {"base_us", collectives_and_runs, 2, 2000, 0.8, "Latency of a large collective."}},
    {&L::hop_us, {"hop_us", collectives, 0.1, 300, 0.3, "Its further latency for each hop."}},
    {&L::small_efficiency, {"small_efficiency", collectives, 0.01, 1, 0.8, "Bandwidth of the low-latency protocol relative to `efficiency`."}},
    {&L::small_base_us, {"small_base_us", collectives_and_runs, 1, 2000, 0.8, "Latency of a small collective."}},
    {&L::small_hop_us, {"small_hop_us", collectives, 0.01, 100, 0.4, "Its further latency for each hop."}},
    {&L::all_reduce_gain, {"all_reduce_gain", collectives, 0.3, 2.2, 0.15, "Speed of an all-reduce by trees or in the switch, relative to rings."}},
    {&L::all_to_all_gain, {"all_to_all_gain", collectives, 0.3, 1.5, 0.2, "Speed of all-to-all and sends relative to rings."}},
    {&L::crowding, {"crowding", collectives_and_runs, 0.3, 1, 0.15, "Share of a scale-up link's rate that is left each time a group doubles from a pair up to eight, as behind one PCIe root."}},
    {&L::proxy_us, {"proxy_us", runs, 0.001, 10, 0.5, "Host time for each token that DeepEP sends through a NIC which GPUs cannot drive themselves."}},
  };
  return table;
}

const std::vector<Constant<FrameworkConstants>>& table_of(const FrameworkConstants& /*unused*/) {
  using F = FrameworkConstants;
  static const std::vector<Constant<F>> table{
    {&F::elementwise, {"elementwise", runs, 1, 6, 0.25, "Bytes that element-wise operators move, over the least possible."}},
    {&F::compiled, {"compiled", runs, 0.2, 1, 0.1, "Share of that traffic and of host time that is left under `compile`."}},
    {&F::score_traffic, {"score_traffic", runs, 0.8, 4, 0.2, "Factor on the traffic of unfused attention scores."}},
    {&F::logit_traffic, {"logit_traffic", runs, 4, 150, 0.35, "Bytes that the loss moves for each logit."}},
    {&F::optimizer_traffic, {"optimizer_traffic", runs, 20, 200, 0.3, "Bytes that an update moves for each parameter."}},
    {&F::cpu_update_traffic, {"cpu_update_traffic", runs, 30, 300, 0.3, "The same for an update on the CPU, at the peak rate of the host's memory."}},
    {&F::recompute_time, {"recompute_time", runs, 0.6, 1, 0.06, "Recomputation over the same forward work; PyTorch stops once it has what backward needs."}},
    {&F::launch_us, {"launch_us", runs, 10, 300, 0.3, "Host time for each operator."}},
    {&F::routing_us, {"routing_us", runs, 100, 5000, 0.4, "Host time to route a layer's tokens: choosing, counting, sorting and the balancing loss."}},
    {&F::routing_skew, {"routing_skew", own_runs, 0.02, 1.5, 0.7, "Relative standard deviation of an expert's load, unless `routing_skew` says. In RL it is the engine's."}},
    {&F::expert_launch_us, {"expert_launch_us", runs, 1, 150, 0.3, "Host time for each expert of a grouped GEMM."}},
    {&F::expert_loop_us, {"expert_loop_us", runs, 20, 1000, 0.3, "Host time to pick an expert's tokens and to add its results, in a loop over experts."}},
    {&F::adapter_us, {"adapter_us", runs, 10, 600, 0.3, "Host time for each LoRA adapter."}},
    {&F::dequantise_us, {"dequantise_us", runs, 10, 1000, 0.3, "Host time for each quantised matrix."}},
    {&F::gather_us, {"gather_us", runs, 1, 2000, 0.4, "Host time to gather and to release a matrix under `zero: 3`."}},
    {&F::pass_ms, {"pass_ms", runs, 0.02, 200, 0.5, "Host time between passes, which nothing hides."}},
    {&F::step_ms, {"step_ms", runs, 0.5, 300, 0.5, "Host time between steps."}},
    {&F::tp_time, {"tp_time", runs, 0.9, 3, 0.2, "Time of tensor- and context-parallel traffic over a benchmark's."}},
    {&F::dp_time, {"dp_time", runs, 0.9, 3, 0.2, "The same for gradients and parameters."}},
    {&F::pp_time, {"pp_time", runs, 0.9, 6, 0.3, "The same for pipeline sends."}},
    {&F::ep_time, {"ep_time", runs, 0.9, 4, 0.2, "The same for dispatch to experts."}},
    {&F::tp_exposed, {"tp_exposed", runs, 0.05, 1, 0.2, "Share of tensor-parallel traffic that `tp_overlap` cannot hide."}},
    {&F::ep_exposed, {"ep_exposed", runs, 0.05, 1, 0.2, "Share of dispatch that `ep_overlap` cannot hide."}},
    {&F::overlap_slowdown, {"overlap_slowdown", runs, 0.01, 0.8, 0.4, "Share of a hidden collective's time that it takes from kernels beside it."}},
    {&F::activation_memory, {"activation_memory", memory, 0.9, 2.5, 0.08, "Activations kept, over those that backward needs."}},
    {&F::state_memory, {"state_memory", memory, 1, 1.6, 0.04, "Memory of gradients and optimizer state over the least possible."}},
    {&F::logit_memory, {"logit_memory", memory, 0.5, 20, 0.2, "Bytes for each logit while the loss runs, beyond the 4 kept for backward."}},
    {&F::workspace_gib, {"workspace_gib", memory, 0.05, 4, 0.4, "Allocated workspaces."}},
    {&F::fragmentation, {"fragmentation", memory, 0.01, 0.3, 0.3, "Reserved but unallocated memory, as a share of allocated."}},
    {&F::stranded, {"stranded", memory, 0.01, 0.6, 0.3, "What the allocator cannot reuse even once it has emptied its cache, as a share of short-lived memory."}},
    {&F::runtime_gib, {"runtime_gib", memory, 0.5, 8, 0.2, "Memory of the CUDA context and of NCCL, with three kinds of parallelism."}},
  };
  return table;
}

const std::vector<Constant<EngineConstants>>& table_of(const EngineConstants& /*unused*/) {
  using E = EngineConstants;
  static const std::vector<Constant<E>> table{
    {&E::gemm_time, {"gemm_time", inference, 0.6, 1.6, 0.1, "Time of its GEMMs over a benchmark's."}},
    {&E::expert_time, {"expert_time", inference, 0.5, 2.5, 0.15, "The same for the experts' grouped GEMMs, under even routing."}},
    {&E::attention_time, {"attention_time", inference, 0.6, 2, 0.1, "The same for attention in decoding."}},
    {&E::prefill_attention_time, {"prefill_attention_time", inference, 0.6, 3, 0.15, "The same in prefill."}},
    {&E::kernel_launch, {"kernel_launch", inference, 0.1, 1.5, 0.3, "Share of a kernel's fixed GPU time that is left after graphs, fusion and parallel streams."}},
    {&E::large_gemm_time, {"large_gemm_time", inference, 0.6, 2.5, 0.12, "Further factor on GEMMs that are bound by compute."}},
    {&E::dispatch_us, {"dispatch_us", inference, 3, 150, 0.3, "Latency of a low-latency dispatch to experts, and of the way back."}},
    {&E::dispatch_time, {"dispatch_time", inference, 0.5, 3, 0.2, "Time of dispatch over that at a benchmark's rate. DeepEP's traffic between domains is exempt."}},
    {&E::routing_skew, {"routing_skew", inference, 0.05, 1.5, 0.3, "Standard deviation of the experts' popularity over its mean, unless `routing_skew` says."}},
    {&E::acceptance, {"acceptance", inference, 0.4, 0.95, 0.07, "The chance that a drafted token is accepted, unless `speculation.acceptance` says."}},
    {&E::collective_latency, {"collective_latency", inference, 0.1, 2, 0.3, "Latency of its own collectives within a scale-up domain, over NCCL's."}},
    {&E::logit_traffic, {"logit_traffic", inference, 4, 200, 0.4, "Bytes that sampling moves for each logit."}},
    {&E::routing_variety, {"routing_variety", inference, 0.1, 1, 0.3, "New experts that a further token picks, over those of random routing."}},
    {&E::layer_us, {"layer_us", inference, 2, 80, 0.3, "GPU time of a layer's small kernels, such as norms and rotary embedding."}},
    {&E::expert_layer_us, {"expert_layer_us", inference, 2, 150, 0.3, "Further time to route and sort in a layer with experts."}},
    {&E::iteration_us, {"iteration_us", inference, 20, 5000, 0.4, "Host time between iterations, which nothing hides."}},
    {&E::sequence_us, {"sequence_us", inference, 0.5, 100, 0.4, "The same for each sequence."}},
    {&E::planning_us, {"planning_us", inference, 2, 200, 0.4, "Host time to schedule a sequence, which `overlap_scheduling` runs beside the GPU."}},
    {&E::planning_ms, {"planning_ms", inference, 0.2, 10, 0.4, "The same for an iteration of any size."}},
    {&E::launch_us, {"launch_us", inference, 100, 3000, 0.3, "Host time to launch a layer outside CUDA graphs. It runs beside the GPU."}},
    {&E::expert_launches, {"expert_launches", inference, 1, 5, 0.2, "Factor on that in a layer with experts."}},
    {&E::front_end_ms, {"front_end_ms", inference, 0.5, 100, 0.5, "Delay of a request and its first token between the client and the scheduler."}},
    {&E::handoff_ms, {"handoff_ms", inference, 1, 300, 0.6, "Further delay on a decode replica, for the router and to set up the transfer."}},
    {&E::request_us, {"request_us", inference, 20, 5000, 0.5, "Time for which the front end works on a request. It takes one at a time."}},
    {&E::tokenise_us, {"tokenise_us", inference, 0.2, 20, 0.4, "The same for each token of a prompt that comes as text."}},
    {&E::workspace_gib, {"workspace_gib", memory, 0.5, 8, 0.3, "Its memory besides weights and the KV cache: activations, graphs and NCCL."}},
  };
  return table;
}

const std::vector<Constant<LoopConstants>>& table_of(const LoopConstants& /*unused*/) {
  using L = LoopConstants;
  static const std::vector<Constant<L>> table{
    {&L::iteration_us, {"iteration_us", runs, 20, 20000, 0.5, "Host time that it adds to each iteration of the engine."}},
    {&L::sequence_us, {"sequence_us", runs, 1, 300, 0.3, "The same for each sequence: log-probabilities and outputs."}},
    {&L::eager_layer_us, {"eager_layer_us", runs, 100, 1500, 0.25, "Host time to launch a layer without graphs."}},
    {&L::eager_sequence_us, {"eager_sequence_us", runs, 5, 300, 0.3, "Further host time for each sequence without graphs. Like the launches, it runs beside the GPU."}},
    {&L::lora_launches, {"lora_launches", runs, 1, 6, 0.25, "Factor on `eager_layer_us` with LoRA adapters."}},
    {&L::switch_s, {"switch_s", runs, 0.5, 40, 0.4, "Putting the engines to sleep and waking them, in each colocated step."}},
    {&L::sync_s, {"sync_s", runs, 0.05, 15, 0.4, "Host time of a weight sync of any size."}},
    {&L::tensor_us, {"tensor_us", runs, 20, 3000, 0.4, "Its host time for each tensor; every expert has its own."}},
    {&L::load_ms_per_gb, {"load_ms_per_gb", runs, 1, 150, 0.4, "Converting and loading a GB of weights that arrive from other GPUs."}},
    {&L::reshard_ms_per_gb, {"reshard_ms_per_gb", runs, 1, 200, 0.4, "The same between a trainer and an engine on one GPU."}},
    {&L::copy_time, {"copy_time", runs, 1, 20, 0.3, "Time to move idle state to or from the host, over that at the line rate."}},
    {&L::copy_ms, {"copy_ms", runs, 10, 3000, 0.4, "Further time of each such move, to collect garbage and empty the allocator."}},
    {&L::call_ms, {"call_ms", runs, 5, 3000, 0.5, "Host time of each call from the driver to a role."}},
    {&L::token_us, {"token_us", runs, 0.02, 5, 0.4, "The driver's time for each token: collecting, balancing and advantages."}},
    {&L::rollout_ms, {"rollout_ms", runs, 0.02, 20, 0.5, "The same for each rollout: decoding its text, and passing it between processes."}},
    {&L::pass_ms, {"pass_ms", runs, 0.2, 200, 0.5, "Host time that packing, the loss and its metrics add to each pass of a role, which nothing hides."}},
    {&L::logit_traffic, {"logit_traffic", runs, 1, 150, 0.5, "Further bytes that temperature, log-probabilities and entropy move for each logit."}},
    {&L::role_kernel_time, {"role_kernel_time", runs, 1, 2, 0.1, "Factor on the kernels of its roles, whose shapes change from pass to pass."}},
    {&L::engine_kernel_time, {"engine_kernel_time", runs, 1, 2, 0.1, "Factor on the kernels of its engines, which are seldom tuned as servers are."}},
    {&L::reward_ms, {"reward_ms", runs, 0.02, 20, 0.5, "A rule-based reward for one response, unless `reward.time` says."}},
  };
  return table;
}

const std::vector<Constant<SiteConstants>>& table_of(const SiteConstants& /*unused*/) {
  using S = SiteConstants;
  static const std::vector<Constant<S>> table{
    {&S::kernel_time, {"kernel_time", own_runs, 0.75, 4, 0.08, "Factor on the time of kernels."}},
    {&S::host_time, {"host_time", own_runs, 0.2, 10, 0.3, "Factor on the host's time."}},
    {&S::scale_up_time, {"scale_up_time", own_runs, 0.7, 20, 0.25, "Factor on the time of traffic within a scale-up domain."}},
    {&S::network_time, {"network_time", own_runs, 0.7, 20, 0.35, "Factor on the time of traffic between domains."}},
    {&S::attention_time, {"attention_time", own_runs, 0.6, 4, 0.12, "Further factor on attention in training."}},
    {&S::low_precision_time, {"low_precision_time", own_runs, 0.8, 3, 0.1, "Further factor on FP8 and FP4 GEMMs in training."}},
    {&S::latency_time, {"latency_time", own_runs, 0.3, 20, 0.4, "Further factor on the latency of all traffic."}},
    {&S::range_factor, {"range_factor", errors, 0.2, 5, 0, "Factor on the width of the range, for a site whose runs are more or less regular than usual."}},
  };
  return table;
}

const std::vector<Constant<ErrorScales>>& table_of(const ErrorScales& /*unused*/) {
  using E = ErrorScales;
  static const std::vector<Constant<E>> table{
    {&E::whole, {"whole", errors, 0.005, 2, 0.7, "Standard deviation of the log error in any time."}},
    {&E::kernels, {"kernels", errors, 0.005, 2, 0.7, "The same in a time that is all kernels."}},
    {&E::host, {"host", errors, 0.005, 2, 0.7, "The same in one that is all the host's, as are RL's fixed costs."}},
    {&E::scale_up, {"scale_up", errors, 0.005, 2, 0.7, "The same for traffic within scale-up domains."}},
    {&E::network, {"network", errors, 0.005, 2, 0.7, "The same for traffic between them."}},
    {&E::experts, {"experts", errors, 0.005, 2, 0.7, "What a model with experts adds."}},
    {&E::generation, {"generation", errors, 0.005, 2, 0.7, "The same as `kernels`, for RL's generation."}},
    {&E::update, {"update", errors, 0.005, 2, 0.7, "The same for RL's passes."}},
    {&E::unmeasured, {"unmeasured", errors, 0.03, 1, 0.7, "What each framework, GPU or feature adds that no measured run has."}},
    {&E::site_wide, {"site_wide", errors, 0.05, 0.9, 0.5, "Share of all that variance which every run at a site has in common."}},
    {&E::reach, {"reach", errors, 1, 50, 0.7, "Doublings of sizes over which the rest fades to 37%."}},
    {&E::repeat, {"repeat", errors, 0.01, 0.5, 0.7, "Standard deviation of what is particular to one run."}},
  };
  return table;
}
// clang-format on

template <class Values>
std::vector<ConstantInfo> infos_of() {
  std::vector<ConstantInfo> infos;
  for (const auto& constant : table_of(Values{})) infos.push_back(constant.info);
  return infos;
}

template <class Values>
Resolved<Values> resolve(const Profile& profile, std::string_view group,
                         const std::vector<std::string>& names) {
  Resolved<Values> values{};
  values.lineage.push_back(fmt::format("{}.generic", group));
  for (const std::string& name : names) {
    if (name != "generic") values.lineage.push_back(fmt::format("{}.{}", group, name));
  }
  for (const auto& [member, info] : table_of(values))
    values.*member = look_up(profile, values.lineage, info.name);
  return values;
}

std::vector<std::string> or_unnamed(const std::vector<std::string>& names) {
  return names.empty() || names.back() == "generic" ? std::vector<std::string>{kUnnamed} : names;
}

Resolved<SiteConstants> resolve_site(const Profile& profile, const std::string& software,
                                     const PoolConstants& pool) {
  return resolve<SiteConstants>(profile, "sites", {software, software + " on " + pool.gpu.name()});
}

void set_software(const Profile& profile, const std::string& software, Constants& constants) {
  constants.software = software;
  for (PoolConstants& pool : constants.pools) pool.site = resolve_site(profile, software, pool);
}

std::shared_ptr<const ErrorBasis> error_basis(const Profile& profile) {
  auto basis = std::make_shared<ErrorBasis>(ErrorBasis{.runs = profile.runs});
  for (const char* figure : {"training", "rl", "tpot", "ttft"})
    basis->scales[figure] = error_scales(profile, figure);
  return basis;
}

PoolConstants resolve_pool(const Profile& profile, const Pool& pool) {
  const std::string scale_up = pool.gpu.nvlink ? "nvlink" : "pcie";
  const NicKind nic = pool.nic.value_or(Nic{}).kind;
  std::vector<std::string> network{std::string(name_of(nic))};
  if (nic == NicKind::infiniband || nic == NicKind::roce) network.insert(network.begin(), "rdma");
  // Each generation of EFA came with one of GPUs, and the first had no RDMA.
  if (nic == NicKind::efa) network.push_back("efa-" + pool.gpu.architecture);
  const Gpu& gpu = pool.gpu;
  return {resolve<GpuConstants>(profile, "gpus", {gpu.architecture, gpu.like.value_or("generic"), gpu.name}),
          resolve<LinkConstants>(profile, "links", {scale_up, scale_up + "-" + pool.gpu.architecture}),
          resolve<LinkConstants>(profile, "links", network)};
}

}  // namespace

std::vector<ConstantInfo> constants_of_group(std::string_view group) {
  if (group == "sites") return infos_of<SiteConstants>();
  if (group == "errors") return infos_of<ErrorScales>();
  if (group == "gpus") return infos_of<GpuConstants>();
  if (group == "engines") return infos_of<EngineConstants>();
  if (group == "rl") return infos_of<LoopConstants>();
  return group == "links" ? infos_of<LinkConstants>() : infos_of<FrameworkConstants>();
}

bool is_main_site_effect(const ConstantInfo& info) {
  constexpr auto kMain =
      std::to_array<std::string_view>({"kernel_time", "host_time", "scale_up_time", "network_time"});
  return info.evidence == own_runs && std::ranges::count(kMain, info.name) > 0;
}

ConstantInfo constant_info(std::string_view entry, std::string_view name) {
  const std::vector<ConstantInfo> infos = constants_of_group(entry.substr(0, entry.find('.')));
  return *std::ranges::find(infos, name, &ConstantInfo::name);
}

double look_up(const Profile& profile, const Lineage& lineage, std::string_view name) {
  for (const std::string& entry : boost::adaptors::reverse(lineage)) {
    const auto values = profile.find(entry);
    if (values == profile.end()) continue;
    if (const auto value = values->second.find(name); value != values->second.end()) return value->second;
  }
  throw SimulationError(fmt::format("no profile gives {} for {}", name, lineage.back()));
}

Profile overlaid(Profile profile, const Profile& changes) {
  if (changes.complete) {
    Profile replaced = changes;
    for (const auto& [entry, values] : profile) replaced.try_emplace(entry);  // Their names stay valid.
    return replaced;
  }
  for (const auto& [entry, values] : changes) {
    auto& own = profile[entry];
    for (const auto& [name, value] : values) own[name] = value;
  }
  for (const auto& [kind, features] : changes.runs.measured) profile.runs.measured[kind] = features;
  append(profile.runs.own, changes.runs.own);
  return profile;
}

Constants resolve_constants(const Profile& profile, const Cluster& cluster,
                            const std::vector<std::string>& frameworks) {
  Constants constants{.framework = resolve<FrameworkConstants>(profile, "frameworks", or_unnamed(frameworks)),
                      .errors = error_basis(profile)};
  for (const Pool& pool : cluster.pools) constants.pools.push_back(resolve_pool(profile, pool));
  set_software(profile, constants.framework.name(), constants);
  for (int pool = 0; pool < std::ssize(cluster.pools); ++pool) {
    PoolConstants& own = constants.pools[pool];
    const Gpu& gpu = cluster.pools[pool].gpu;
    own.scale_up_shortfall =
        std::max(1.0, gpu.nvlink.value_or(gpu.host_link) / cluster.pools[pool].scale_up_rate());
    if (!cluster.sites.empty()) own.wan = resolve<LinkConstants>(profile, "links", {"ethernet", "wan"});
    for (int other = 0; other < std::ssize(cluster.pools) && !own.tcp; ++other) {
      if (cluster.transport(pool, other) != Transport::native)
        own.tcp = resolve<LinkConstants>(profile, "links", {"ethernet"});
    }
  }
  return constants;
}

void add_engine(const Profile& profile, const std::string& name, Constants& constants) {
  const auto& engine = constants.engines[name] =
      resolve<EngineConstants>(profile, "engines", or_unnamed({name}));
  const std::string software =
      constants.loop ? engine.name() + " in " + constants.software : serving_software(engine.name());
  for (PoolConstants& pool : constants.pools) pool.engine_sites[name] = resolve_site(profile, software, pool);
}

void add_loop(const Profile& profile, std::vector<std::string> names,
              const std::optional<std::string>& release, Constants& constants) {
  names = or_unnamed(names);
  set_software(profile, names.back() == kUnnamed ? "unnamed rl" : names.back(), constants);
  if (release) names.push_back(names.back() + "-" + *release);
  constants.loop = resolve<LoopConstants>(profile, "rl", names);
}

ErrorScales error_scales(const Profile& profile, const std::string& figure) {
  const Resolved<ErrorScales> resolved = resolve<ErrorScales>(profile, "errors", {figure});
  return static_cast<const ErrorScales&>(resolved);
}

void for_each_scale(ErrorScales& scales, const std::function<void(const ConstantInfo&, double&)>& visit) {
  for (const auto& [member, info] : table_of(scales)) visit(info, scales.*member);
}

void for_each_constant(Constants& constants,
                       const std::function<void(const Lineage&, const ConstantInfo&, double&)>& visit) {
  const auto visit_all = [&visit](auto& values) {
    for (const auto& [member, info] : table_of(values)) visit(values.lineage, info, values.*member);
  };
  for (PoolConstants& pool : constants.pools) {
    visit_all(pool.gpu);
    visit_all(pool.scale_up);
    visit_all(pool.network);
    if (pool.tcp) visit_all(*pool.tcp);
    if (pool.wan) visit_all(*pool.wan);
    visit_all(pool.site);
    for (auto& [name, site] : pool.engine_sites) visit_all(site);
  }
  visit_all(constants.framework);
  for (auto& [name, engine] : constants.engines) visit_all(engine);
  if (constants.loop) visit_all(*constants.loop);
}

std::vector<Sensitivity> sensitivities(Constants& constants, Evidence evidence,
                                       const std::function<double()>& predict) {
  const auto moves = [evidence](const Lineage& /*lineage*/, const ConstantInfo& info) {
    return info.evidence == evidence || (info.evidence == own_runs && evidence == runs) ||
           (info.evidence == collectives_and_runs && (evidence == collectives || evidence == runs));
  };
  return std::move(sensitivities(constants, moves, 0.01, [&] { return std::vector{predict()}; }).front());
}

std::vector<std::vector<Sensitivity>> sensitivities(
    Constants& constants, const std::function<bool(const Lineage&, const ConstantInfo&)>& moves, double nudge,
    const std::function<std::vector<double>()>& predict) {
  const std::vector<double> before = predict();
  std::vector<std::vector<Sensitivity>> found(before.size());
  for_each_constant(constants, [&](const Lineage& lineage, const ConstantInfo& info, double& value) {
    if (!moves(lineage, info)) return;
    const double original = std::exchange(value, value * std::exp(nudge));
    const std::vector<double> after = predict();
    value = original;
    for (std::size_t index = 0; index < before.size(); ++index) {
      const double elasticity = before[index] > 0 ? std::log(after[index] / before[index]) / nudge : 0;
      if (std::abs(elasticity) > 1e-5) found[index].push_back({lineage, std::string(info.name), elasticity});
    }
  });
  return found;
}

}  // namespace rehearse
