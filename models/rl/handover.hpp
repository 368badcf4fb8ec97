#pragma once

#include <functional>
#include <vector>

#include "models/rl/sample_queue.hpp"

namespace rehearse {

/// One pipeline's responses on their way into another's prompts. The consumer spreads its run evenly over the
/// producer's, so each group that is scored there lets a fixed number of prompts start here.
class Handover {
 public:
  Handover(const RlRecipe& producer, const RlRecipe& consumer);

  void add(const ScoredGroup& group);

  /// The producer has ended. A consumer that needs more prompts uses its responses again.
  void close();

  /// The prompts that have had their inputs so far, and those of them that are not taken.
  [[nodiscard]] long supplied() const;
  [[nodiscard]] long ready() const { return supplied() - taken_; }

  /// The tokens of the next input.
  int take();

  std::function<void()> supply_grew;

 private:
  double prompts_per_group_;
  long groups_ = 0;
  long taken_ = 0;
  bool closed_ = false;
  double stride_;
  std::vector<int> responses_;
};

}  // namespace rehearse
