#include "models/rl/sync_policy.hpp"

namespace rehearse {

std::vector<SyncPolicy> built_in_policies(std::type_identity<SyncPolicy> /*kind*/) {
  return {
      {"every-step", "The generators get new weights after each step.", [](const SyncView&) { return true; }},
      {.name = "periodic",
       .help = "They get them after several steps, or sooner where the staleness needs it.",
       .parameters = {{"steps", 2, "Between two syncs.", 1, 1024}},
       .make =
           [](const PolicyParameters& given) {
             return
                 [steps = given.at("steps")](const SyncView& view) { return view.must || view.lag >= steps; };
           }},
  };
}

}  // namespace rehearse
