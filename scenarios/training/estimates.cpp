#include "scenarios/training/estimates.hpp"

namespace rehearse {

void add_estimates(TrainingJob job, const StepPlan& plan, const TrainingStep& step, Detail detail,
                   Result& result) {
  const bool moves = detail != Detail::values;
  result.estimates["step_s"] = {result["step_s"],
                                moves ? step.step_sensitivities() : std::vector<Sensitivity>()};

  const MemoryUse memory = memory_of(job, plan);
  const auto add_memory = [&](const char* name, double (*of)(const MemoryUse&)) {
    Estimate& estimate = result.estimates[name] = {of(memory)};
    if (moves)
      estimate.sensitivities =
          sensitivities(job.constants, Evidence::memory, [&] { return of(memory_of(job, plan)); });
  };
  add_memory("fullness", [](const MemoryUse& use) { return use.tightest().fullness(); });
  add_memory("allocated_gib", [](const MemoryUse& use) { return use.fullest.allocated() / kGiB; });
  add_memory("reserved_gib", [](const MemoryUse& use) { return use.fullest.reserved / kGiB; });
  add_memory("device_gib", [](const MemoryUse& use) { return use.fullest.device / kGiB; });
}

}  // namespace rehearse
