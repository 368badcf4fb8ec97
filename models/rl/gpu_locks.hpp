#pragma once

#include <list>

#include "platforms/gpu_range.hpp"
#include "sim/actions.hpp"

namespace rehearse {

/// Makes roles that share a GPU take turns, in the order in which they asked.
class GpuLocks {
 public:
  /// Runs the action once nobody before it holds, or waits for, any of the GPUs.
  Action holding(const GpuRanges& gpus, Action action);

 private:
  struct Claim {
    GpuRanges gpus;
    Engine::Callback start;  // Empty once it holds them.
  };

  void grant();

  std::list<Claim> claims_;
};

}  // namespace rehearse
