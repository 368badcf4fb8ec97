#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/nemo_rl/nemo_rl.hpp"
#include "scenarios/importers/rl/roles.hpp"
#include "scenarios/importers/rl/workload.hpp"

namespace rehearse::nemo_rl {
namespace {

using namespace rl_import;

void put_algorithm(Draft& draft) {
  SourceSettings& source = draft.source;
  std::string algorithm = "grpo";
  if (source.flag("loss_fn.sequence_level_importance_ratios")) algorithm = "gspo";
  if (source.flag("loss_fn.use_cispo")) algorithm = "cispo";
  if (source.text("grpo.adv_estimator.name") == "reinforce_plus_plus") algorithm = "reinforce++";
  if (source.flag("grpo.use_dynamic_sampling")) algorithm = "dapo";
  draft.put_text("rl.algorithm", algorithm);
  const bool skipped = source.flag("grpo.skip_reference_policy_logprobs_calculation");
  const bool penalised = source.number("loss_fn.reference_policy_kl_penalty") > 0;
  draft.put_flag("rl.use_reference", penalised && !skipped);
  if (!penalised && !skipped && draft.given("rl.use_reference") == nullptr) {
    draft.assume(
        "There is no KL penalty, so the reference is not run. If your release runs it anyway, add --set "
        "rl.use_reference=true.",
        "rl.use_reference");
  }
}

/// A threshold on the error of log-probs needs them all the same.
void put_old_log_probs(Draft& draft) {
  const std::string name = "loss_fn.force_on_policy_ratio";
  if (!draft.source.flag(name) || draft.source.find("grpo.seq_logprob_error_threshold") != nullptr) return;
  draft.put_flag("rl.old_log_probs", false, name);
  if (draft.given("rl.old_log_probs") == nullptr) {
    draft.assume(
        "The ratio is forced to 1, so the old log-probs are skipped. Before release 0.7 they are not: for "
        "those, add --set rl.old_log_probs=true.",
        "rl.old_log_probs");
  }
}

void put_batch(Draft& draft) {
  const std::string name = "policy.train_global_batch_size";
  const int prompts = draft.copy_or("rl.prompts_per_step", "grpo.num_prompts_per_step", 1);
  const int rollouts = draft.copy_or("rl.rollouts_per_prompt", "grpo.num_generations_per_prompt", 1);
  const int sequences = draft.source.count(name).value_or(rollouts);
  draft.put_count("rl.mini_batch", std::clamp(sequences / rollouts, 1, prompts), name);
  if (sequences % rollouts != 0) draft.source.leave_out(name, "it is rounded to whole groups of rollouts");
  if (!draft.source.flag("grpo.use_dynamic_sampling")) return;
  const double round = prompts * draft.source.number("grpo.batch_multiplier").value_or(1);
  put_dynamic_sampling(draft, static_cast<int>(std::clamp(round, 1.0, 1e9)),
                       draft.source.count("grpo.dynamic_sampling_max_gen_batches").value_or(10));
}

/// The limit of a sequence includes its prompt.
void put_lengths(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string name = "policy.max_total_sequence_length";
  const int of_policy = source.count(name, 2).value_or(512);
  const std::string engine = source.text("policy.generation.backend", "vllm");
  const std::string of_engine = fmt::format("policy.generation.{}_cfg.{}", engine,
                                            engine == "sglang" ? "context_length" : "max_model_len");
  const int total = std::min(of_policy, source.count(of_engine, 2).value_or(of_policy));
  const int prompt_limit = std::min(total, source.count("data.max_input_seq_length").value_or(total));
  const int left = tokens_after_prompt(draft, total, guess_prompts(draft, prompt_limit), name);
  guess_responses(draft, std::min(left, source.count("policy.generation.max_new_tokens").value_or(left)),
                  name);
}

void put_mode(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string block = "grpo.async_grpo.";
  const bool async = source.flag(block + "enabled");
  if (!async && source.has_block("async_rl")) return translate_single_controller(draft);
  draft.put_text("rl.mode", async ? "async" : "sync", block + "enabled");
  if (!async || draft.text("rl.mode") != "async") return source.skip(block + "*");
  draft.put_count("rl.staleness", source.count(block + "max_trajectory_age_steps", 0).value_or(1),
                  block + "max_trajectory_age_steps");
  draft.put_text("rl.train_on", "batch");
  const bool in_flight = source.flag(block + "in_flight_weight_updates");
  const bool recomputes = source.flag(block + "recompute_kv_cache_after_weight_updates");
  draft.put_flag("rl.partial_rollout", in_flight);
  if (in_flight) draft.put_flag("rl.in_flight_updates", !recomputes);
}

/// Generation takes GPUs of a lone node, and else whole nodes.
RoleSizes sizes_of(SourceSettings& source) {
  const std::string block = "policy.generation.colocated.";
  const int nodes = source.count("cluster.num_nodes").value_or(1);
  const int per_node = source.count("cluster.gpus_per_node").value_or(1);
  const int gpus = checked_product("cluster.pools.main.nodes", {nodes, per_node});
  const bool colocated = source.flag(block + "enabled", true);
  const std::string name = block + (nodes == 1 ? "resources.gpus_per_node" : "resources.num_nodes");
  const int share = colocated ? 0 : source.count(name).value_or(0);
  source.skip(block + "resources.*");
  if (!colocated && (share == 0 || share >= (nodes == 1 ? per_node : nodes))) {
    throw InputError(
        source.place_of(share == 0 ? block + "enabled" : name),
        fmt::format("generation is not colocated, so {} must give it some of the cluster's {} {}, and "
                    "leave some for training",
                    name, nodes == 1 ? per_node : nodes, nodes == 1 ? "GPUs" : "nodes"));
  }
  const int rollout = nodes == 1 ? share : share * per_node;
  return {.train = gpus - rollout, .rollout = rollout, .per_node = per_node};
}

/// The policy leaves the GPUs for colocated generation, and the reference's weights always wait on the host.
void put_idle_offload(Draft& draft) {
  const bool colocated = draft.text("rl.placement") == "colocated";
  draft.put_flag("rl.idle_offload.parameters", colocated);
  draft.put_flag("rl.idle_offload.optimizer", colocated);
  if (draft.text("rl.use_reference") == "true") draft.put_flag("rl.idle_offload.frozen", true);
}

}  // namespace

void translate(Draft& draft) {
  SourceSettings& source = draft.source;
  put_model(draft, "model", "policy.model_name");
  draft.put_text("rl.framework", "nemo-rl");
  put_algorithm(draft);
  put_old_log_probs(draft);
  put_batch(draft);
  put_lengths(draft);
  put_steps(draft, {.steps = source.number("grpo.max_num_steps"), .epochs_name = "grpo.max_num_epochs"});
  put_validation(draft, "grpo.val_period", source.count("grpo.max_val_samples", 0),
                 "grpo.val_num_generations_per_prompt");
  if (source.count("grpo.max_rollout_turns") > 1) leave_out_turns(draft, "grpo.max_rollout_turns");
  put_mode(draft);
  translate_generation(draft);
  place_roles(draft, sizes_of(source));
  translate_policy(draft);
  put_idle_offload(draft);
  draft.copy("rl.reward.workers", "env.math.num_workers");
  list_unused(source);
}

}  // namespace rehearse::nemo_rl
