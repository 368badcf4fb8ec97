#pragma once

#include "models/scheduling/backfill/queue_view.hpp"
#include "sim/policy.hpp"

namespace rehearse {

/// A size that an elastic job could have now.
struct ElasticSize {
  int gpus = 0;
  Seconds time_left;  ///< With what the change costs.
};

struct ElasticJob {
  int job = 0;
  int least = 0;  ///< The fewest GPUs that meet its deadline.
  Seconds time_left;
  std::vector<ElasticSize> sizes;  ///< Other than its own, ascending.
};

/// What is known when the first waiting job does not fit, or when none waits and GPUs are free.
struct ResizingView {
  QueueView queue;
  std::optional<int> waiting;
  std::vector<ElasticJob> jobs;
};

struct Resize {
  int job = 0;
  int gpus = 0;
};

struct ResizingTraits {};

/// It is asked again after each change, until it makes none or the waiting job fits.
using ResizingPolicy = Policy<std::optional<Resize>(const ResizingView&), ResizingTraits>;
std::vector<ResizingPolicy> built_in_policies(std::type_identity<ResizingPolicy> kind);

}  // namespace rehearse
