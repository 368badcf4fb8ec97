#include "models/training/uncertainty.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

/// A way in which a run is unlike the measured ones. The deviations are judgements: no data could fit them.
struct Doubt {
  bool applies;
  double deviation;
  std::string_view what;
};

std::vector<Doubt> doubts_about(const TrainingJob& job, const Layout& layout, const Breakdown& breakdown) {
  constexpr int kMostGpusMeasured = 3072;
  constexpr int kLongestSequenceMeasured = 262144;
  const Recipe& recipe = job.recipe;
  const double offload_share = breakdown[Activity::offload] / breakdown.total();
  const bool unmeasured_schedule =
      recipe.schedule == "zbv" || recipe.schedule == "dualpipe" || recipe.schedule == "custom";
  return {
      {std::ssize(layout.gpus) > kMostGpusMeasured, 0.06, "more than 3,072 GPUs"},
      {recipe.seq_len > kLongestSequenceMeasured, 0.06, "sequences beyond 262,144 tokens"},
      {recipe.offload.any(), 0.05 + 0.3 * offload_share, "offloading"},
      {recipe.lora_rank > 0, 0.12, "LoRA"},
      {recipe.optimizer == Optimizer::muon, 0.04, "Muon"},
      {recipe.lengths.has_value(), 0.06, "sequences of varying length"},
      {recipe.cuda_graphs || recipe.fp8_attention, 0.04, "CUDA graphs or FP8 attention"},
      {recipe.pp > 1 && unmeasured_schedule, 0.04, "this schedule"},
      {job.cluster.fabric.oversubscription > 1 && layout.gpus.size() > 8, 0.02, "an oversubscribed fabric"},
      {pools_of(job.cluster, layout.gpus).size() > 1, 0.06, "several pools"},
  };
}

/// Kernels are predicted best; the host, the network and experts vary most between sites.
double difficulty_of(const TrainingJob& job, const Breakdown& breakdown) {
  Seconds traffic;
  for (const Activity activity : {Activity::tp, Activity::cp, Activity::ep, Activity::pp, Activity::dp})
    traffic += breakdown[activity];
  const Seconds step = breakdown.total();
  return std::hypot(1.0, 2 * (breakdown[Activity::host] / step) + 3 * (traffic / step),
                    job.model.experts > 0 ? 1.5 : 0);
}

}  // namespace

Uncertainty uncertainty_of(const TrainingJob& job, const Layout& layout, const Breakdown& breakdown) {
  Uncertainty uncertainty{.difficulty = difficulty_of(job, breakdown)};
  double doubts = 0;
  const auto widen = [&](const std::string& reason) {
    uncertainty.reasons.push_back(reason + ", so the range is wider.");
  };
  double gpu_error = 0;
  for (const int pool : pools_of(job.cluster, layout.gpus)) {
    const Resolved<GpuConstants>& gpu = job.constants.pools[pool].gpu;
    const Gpu& datasheet = job.cluster.pools[pool].gpu;
    gpu_error = std::max(gpu_error, gpu.error);
    if (gpu.measured) continue;
    widen(fmt::format("No measured run has the GPU '{}'. It gets {} constants", datasheet.name,
                      datasheet.like.value_or(datasheet.architecture)));
  }
  if (job.recipe.framework == "generic") {
    widen("No framework is named. Generic constants are used");
  } else if (!job.constants.framework.measured) {
    widen(fmt::format("No measured run has the framework '{}'. It gets {} constants", job.recipe.framework,
                      job.constants.framework.lineage.size() > 2 ? "its base's" : "generic"));
  }
  std::vector<std::string_view> unmeasured;
  for (const Doubt& doubt : doubts_about(job, layout, breakdown)) {
    if (!doubt.applies) continue;
    doubts = std::hypot(doubts, doubt.deviation);
    unmeasured.emplace_back(doubt.what);
  }
  uncertainty.deviation =
      std::hypot(job.constants.framework.error * uncertainty.difficulty, gpu_error, doubts);
  if (!unmeasured.empty()) widen(fmt::format("No measured run has {}", fmt::join(unmeasured, " or ")));
  return uncertainty;
}

}  // namespace rehearse
