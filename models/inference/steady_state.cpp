#include "models/inference/steady_state.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

Iteration with_prompts(Iteration iteration, double prompts, const MeanRequest& request) {
  const double fresh = std::max(1.0, request.prompt - request.cached);
  iteration.prefill_tokens = static_cast<int>(std::min(1e9, prompts * fresh));
  iteration.prefill_pairs = prompts * fresh * (request.cached + fresh / 2);
  iteration.prompts = static_cast<int>(std::ceil(prompts));
  return iteration;
}

}  // namespace

Seconds time_per_token(IterationCosts& costs, double batch, const MeanRequest& request, bool prefills) {
  const Iteration iteration{static_cast<int>(std::lround(batch)), batch * request.typical_context()};
  Seconds time = costs.pace_of(iteration).time_of(1);
  if (prefills) {
    const double arrivals = batch * costs.tokens_per_iteration() / request.output;
    const Seconds mixed = costs.pace_of(with_prompts(iteration, std::max(1.0, arrivals), request)).time_of(1);
    time += std::min(1.0, arrivals) * (mixed - time);
  }
  return time / costs.tokens_per_iteration();
}

SteadyLoad most_load(IterationCosts& costs, const ReplicaPlan& plan, const MeanRequest& request,
                     std::optional<Seconds> tpot) {
  const Serving& serving = plan.serving;
  if (serving.role == ServingRole::prefill) {
    const double prompts =
        serving.attention_groups() * serving.pp *
        std::max(1.0, *serving.max_batched_tokens / std::max(1.0, request.prompt - request.cached));
    return {prompts / costs.pace_of(with_prompts({}, prompts, request)).time_of(1).value(), prompts};
  }
  const auto time_at = [&](int batch) {
    return time_per_token(costs, batch, request, serving.role == ServingRole::both);
  };
  int least = 1;
  auto most = static_cast<int>(std::clamp<double>(
      static_cast<double>(plan.kv_capacity) / request.typical_context(), 1, serving.largest_batch()));
  while (least < most) {
    const int middle = least + (most - least + 1) / 2;
    if (time_at(middle) <= tpot.value_or(kNever)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return {least / (request.output * time_at(least).value()), 1.0 * least};
}

}  // namespace rehearse
