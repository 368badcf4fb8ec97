#include "scenarios/importers/verl/verl.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::verl {
namespace {

/// verl counts the versions that a sample spans, which is one more than the steps that it lags.
void put_v1_sampler(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string bound = "trainer.v1.sampler.max_off_policy_threshold";
  const std::string strategy = "trainer.v1.sampler.max_off_policy_strategy";
  draft.put_count("rl.staleness", source.count(bound).value_or(8) - 1, bound);
  draft.put_text("rl.on_stale", source.text(strategy, "drop"), strategy);
  draft.put_flag("rl.partial_rollout", true);
}

/// The batches that start before the first step keep generation so far ahead.
void put_separate_async(Draft& draft) {
  const std::string name = "trainer.v1.separate_async.num_warmup_batches";
  draft.put_text("rl.mode", "async");
  if (draft.text("rl.mode") != "async") return;
  draft.put_count("rl.lookahead", draft.source.count(name, 0).value_or(1), name);
  put_v1_sampler(draft);
}

/// Generation stops when a batch has ended, and the rest goes on after training.
void put_colocate_async(Draft& draft) {
  const std::string name = "trainer.v1.colocate_async.num_warmup_batches";
  const int ahead = draft.source.count(name, 0).value_or(1);
  if (draft.text("rl.mode") != "sync" || ahead == 0) return;
  if (draft.source.flag("algorithm.filter_groups.enable")) {
    return draft.source.leave_out("trainer.v1.trainer_mode",
                                  "with dynamic sampling, each step is simulated as synchronous");
  }
  draft.put_count("rl.oversample", 1 + ahead, name);
  put_v1_sampler(draft);
}

}  // namespace

V1Mode settle_v1_mode(SourceSettings& source) {
  const std::string name = "trainer.v1.trainer_mode";
  const Node* word = source.flag("trainer.use_v1", true) ? source.find(name) : nullptr;
  const codec::Word modes{{"sync", "colocate_async", "separate_async"}};
  const V1Mode mode = word != nullptr ? static_cast<V1Mode>(modes.index(*word)) : V1Mode::sync;
  if (mode != V1Mode::separate_async) return mode;
  if (source.count("rollout.nnodes", 0).value_or(0) == 0)
    word->refuse("generation then needs nodes of its own; add actor_rollout_ref.rollout.nnodes=N");
  source.alias("rollout.nnodes", "generators.nnodes");
  source.alias("rollout.n_gpus_per_node", "generators.n_gpus_per_node");
  if (const Node* gpus =
          source.has("generators.n_gpus_per_node") ? nullptr : source.find("trainer.n_gpus_per_node"))
    source.put("generators.n_gpus_per_node", {.value = *gpus});
  return mode;
}

void translate_v1_mode(Draft& draft, V1Mode mode) {
  SourceSettings& source = draft.source;
  const std::string lending = "trainer.v1.separate_async.hybrid_rollout.enable_switch";
  const std::string sampler = "trainer.v1.sampler.custom_sampler.path";
  if (mode == V1Mode::colocate_async) put_colocate_async(draft);
  if (mode == V1Mode::separate_async) put_separate_async(draft);
  if (mode == V1Mode::separate_async && source.flag(lending))
    source.leave_out(lending, "the trainer's GPUs do not generate here");
  if (source.has(sampler) && source.peek(sampler) != "None")
    source.leave_out(sampler, "verl's own sampler is simulated; see rl.staleness and rl.on_stale");
  // The rest belongs to another mode, follows from the batch, or concerns failed rollouts.
  source.skip("trainer.v1.trainer_mode trainer.v1.sampler.* trainer.v1.*_async.*");
}

}  // namespace rehearse::verl
