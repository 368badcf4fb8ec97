#include <cmath>

#include "models/serving/scaling/scaling.hpp"

namespace rehearse {

// Overloaded replicas generate no more than before, so late requests also ask for more. The ratio of the two
// roles is that of their GPUs in the scenario.
std::vector<int> scale_by_decode_tokens(const ScalingView& view) {
  constexpr double kStepWhenLate = 1.2;
  const LoadSample& load = view.history.back();
  const std::vector<int> decoders = groups_of(view, false);
  double kept_up = 0;
  for (const int index : decoders)
    kept_up +=
        view.groups[index].replicas * view.groups[index].capacity.requests_per_s * view.settings.utilization;
  double rate = load.output_tokens_per_s / view.output_tokens;
  if (load.late_share > 1 - view.attainment) rate = std::max(rate, kStepWhenLate * kept_up);

  std::vector<int> sizes(view.groups.size());
  fill_groups(view, decoders, rate, sizes);
  double chosen = 0;
  double most = 0;
  for (const int index : decoders) {
    chosen += sizes[index];
    most += view.groups[index].most;
  }
  for (const int index : groups_of(view, true))
    sizes[index] = static_cast<int>(std::ceil(view.groups[index].most * chosen / most));
  return sizes;
}

}  // namespace rehearse
