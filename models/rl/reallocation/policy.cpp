#include "models/rl/reallocation/policy.hpp"

namespace rehearse {

std::vector<ReallocationPolicy> built_in_policies(std::type_identity<ReallocationPolicy> /*kind*/) {
  const PolicyParameter margin{"margin", 0.03, "The share of a step that a move must be expected to save.", 0,
                               1};
  return {
      {"none", "The split stays as it is.", [](const ReallocationView&) { return Reallocation(); }},
      {.name = "by-queue",
       .help =
           "GPUs go to generation while the trainer waits for samples, and back while samples wait for it.",
       .parameters = {margin},
       .make = reallocate_by_queue},
      {.name = "by-estimate",
       .help = "To the split that the estimate prefers for the latest responses, if that repays the move.",
       .parameters = {margin},
       .make = reallocate_by_estimate},
      {"oracle", "Knows how every split would go, and moves for nothing: a bound for the others.",
       [](const ReallocationView& view) { return Reallocation{view.foreseen}; }},
  };
}

}  // namespace rehearse
