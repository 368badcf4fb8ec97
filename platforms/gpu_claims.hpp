#pragma once

#include <map>

#include "platforms/gpu_range.hpp"

// Shares a cluster's GPUs out among the blocks of one job.
namespace rehearse {

/// By the key of the block that they serve, such as `rl.train`.
using GpusByKey = std::map<std::string, GpuRanges>;

struct GpuClaim {
  std::string key;
  GpuRequest request;
  bool from_end = false;  ///< Side roles leave the first nodes whole.
};

/// Adds one range for each claim to those that are `taken`. Refuses claims for more GPUs than there are.
GpusByKey grant_claims(const Cluster& cluster, std::vector<GpuClaim> claims, GpusByKey taken = {});

/// The stretches of `within` that nobody has.
std::vector<GpuRange> gaps_in(GpuRange within, const GpusByKey& taken);

}  // namespace rehearse
