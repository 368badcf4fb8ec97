#pragma once

#include "models/inference/iteration_costs.hpp"
#include "models/inference/replica_plan.hpp"

// A replica under an even flow of requests that are all alike, in closed form.
namespace rehearse {

struct MeanRequest {
  double prompt = 1;
  double output = 1;
  double cached = 0;  ///< Of the prompt.

  [[nodiscard]] double typical_context() const { return prompt + output / 2; }
};

/// With so many sequences decoding. Unless it only decodes, each that ends lets a prompt in.
Seconds time_per_token(IterationCosts& costs, double batch, const MeanRequest& request, bool prefills);

/// The most that a replica keeps up.
struct SteadyLoad {
  double requests_per_s = 0;
  double requests = 1;  ///< In it at once.
};

/// For policies and searches to start from; it is never reported.
SteadyLoad most_load(IterationCosts& costs, const ReplicaPlan& plan, const MeanRequest& request,
                     std::optional<Seconds> tpot);

}  // namespace rehearse
