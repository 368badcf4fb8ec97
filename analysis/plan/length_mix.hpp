#pragma once

#include <optional>
#include <vector>

#include "models/serving/plan.hpp"

// Mélange: requests of unlike lengths are cheapest on unlike GPUs.
namespace rehearse {

/// The requests between two lengths of prompt, and two of output.
struct LengthBucket {
  std::optional<int> prompt_up_to;
  std::optional<int> output_up_to;
  double share = 0;
  std::array<double, 2> means{};    ///< Of prompts and of outputs,
  std::array<double, 2> spreads{};  ///< and their standard deviations over that.
};

/// From a sample of the job's requests, shortest first. None unless each is one call, and all have the same
/// targets.
std::vector<LengthBucket> length_buckets(const ServingJob& job);

inline constexpr int kSlicesOfABucket = 4;

struct LengthMix {
  std::vector<int> replicas;             ///< By kind.
  std::vector<std::vector<int>> slices;  ///< By bucket and kind.
};

/// `loads` are by bucket and kind: the replicas that the whole bucket would need, or infinity. `most` and
/// `prices` are by kind. Empty if no mix that it tries can take all.
std::optional<LengthMix> cheapest_mix(const std::vector<std::vector<double>>& loads,
                                      const std::vector<double>& prices, const std::vector<int>& most);

}  // namespace rehearse
