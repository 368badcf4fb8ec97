#include "scenarios/jobs/reader.hpp"
#include "scenarios/rl/reader.hpp"
#include "scenarios/serving/reader.hpp"
#include "scenarios/training/reader.hpp"

namespace rehearse {

std::span<const WorkloadKind> workload_kinds() {
  static const std::vector<WorkloadKind> kinds{
      {"training", true, plan_training},
      {"rl", true, plan_rl, add_rl_constants},
      {"serving", true, plan_serving, add_serving_constants},
      {"jobs", false, plan_jobs},
  };
  return kinds;
}

}  // namespace rehearse
