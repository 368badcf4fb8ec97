#pragma once

#include <map>

#include "models/rl/context.hpp"
#include "sim/distributions.hpp"

namespace rehearse {

/// CPU workers that score responses in the order given. Nothing interrupts them, so they need no events.
class RewardWorkers {
 public:
  explicit RewardWorkers(const RlContext& context);

  /// When a response that arrives now will have its reward.
  Seconds score();

  void abort() {
    std::erase_if(busy_until_, [this](const auto& worker) { return worker.second == this; });
  }

 private:
  const Engine& engine_;
  std::size_t workers_;
  CappedLogNormal seconds_;
  RandomStream random_;
  std::multimap<Seconds, const void*>& busy_until_;
};

}  // namespace rehearse
