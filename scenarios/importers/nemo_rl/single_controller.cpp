#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/nemo_rl/nemo_rl.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::nemo_rl {
namespace {

/// Returns the batches by which generation may run ahead.
double put_sampler(Draft& draft) {
  SourceSettings& source = draft.source;
  const Node* word = source.find("async_rl.sampler.name");
  const codec::Word samplers{{"in_order", "weight_fifo", "ready_first", "windowed", "custom"}};
  const std::string sampler = word != nullptr ? samplers.read(*word) : "in_order";
  const std::string bound = sampler == "in_order" ? "async_rl.sampler.max_lookahead_versions"
                                                  : "async_rl.sampler.max_staleness_versions";
  const int versions = source.count(bound, 0).value_or(1);
  draft.put_count(sampler == "ready_first" ? "rl.lookahead" : "rl.staleness", versions, bound);
  if (sampler == "custom")
    source.leave_out("async_rl.sampler.name", "in_order is simulated; see rl.staleness and rl.on_stale");
  if (sampler != "windowed") return versions;
  // Only the size of the buffer holds this sampler's generation back.
  const std::string buffer = "async_rl.max_buffered_rollouts";
  const double batches = 1.0 * source.count(buffer).value_or(64) / draft.count("rl.prompts_per_step");
  const double ahead = std::max(0.0, batches - 1);
  draft.put_number("rl.lookahead", ahead, buffer);
  draft.put_text("rl.on_stale", "drop");
  return ahead;
}

/// A step has one update, so a trainer that starts early accumulates gradients.
void put_streaming(Draft& draft) {
  const std::string name = "async_rl.min_groups_for_streaming_train";
  const int groups = draft.source.count(name).value_or(32);
  const bool streams = groups < draft.count("rl.prompts_per_step");
  draft.put_text("rl.train_on", streams ? "micro-batch" : "batch", name);
  if (streams && draft.given("rl.train_on") == nullptr)
    draft.assume(fmt::format("The trainer starts on {} groups; here on one round of micro-batches.", groups),
                 "rl.train_on");
}

void note_prompts_in_flight(Draft& draft, double batches_ahead) {
  const int limit = draft.source.count("async_rl.max_inflight_prompts").value_or(32);
  const double admitted = (1 + batches_ahead) * draft.count("rl.prompts_per_step");
  if (limit >= admitted) return;
  draft.assume(fmt::format("async_rl.max_inflight_prompts lets {} prompts generate at once; here up to "
                           "{:.0f} may. To limit each "
                           "replica, add --set rl.rollout.max_sequences=N.",
                           limit, admitted),
               "rl.rollout.max_sequences");
}

}  // namespace

void translate_single_controller(Draft& draft) {
  SourceSettings& source = draft.source;
  draft.put_text("rl.mode", "async", "async_rl.sampler.name");
  if (draft.text("rl.mode") != "async") return source.skip("async_rl.*");
  const double ahead = put_sampler(draft);
  put_streaming(draft);
  note_prompts_in_flight(draft, ahead);
  const bool recomputes = source.flag("async_rl.recompute_kv_cache_after_weight_updates");
  if (ahead > 0) draft.put_flag("rl.partial_rollout", true);
  if (ahead > 0) draft.put_flag("rl.in_flight_updates", !recomputes);
  if (source.flag("async_rl.sampler.sample_freshest_first"))
    source.leave_out("async_rl.sampler.sample_freshest_first", "groups are trained as they end");
  // Another sampler's bound does nothing, and NeMo RL refuses a buffer that would hold a gated one back.
  source.skip(
      "async_rl.sampler.max_*_versions async_rl.max_buffered_rollouts async_rl.diagnostics "
      "async_rl.rollout_failure.* async_rl.stall_watchdog.* async_rl.generation_*");
}

}  // namespace rehearse::nemo_rl
