#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/importers/rl/roles.hpp"
#include "scenarios/importers/rl/workload.hpp"
#include "scenarios/importers/verl/verl.hpp"

namespace rehearse::verl {
namespace {

using namespace rl_import;

constexpr int kUsualGpusPerNode = 8;
constexpr int kUsualLength = 512;
constexpr int kUsualEpochs = 30;

constexpr auto kKeysOfOverrides = std::to_array<std::pair<const char*, const char*>>({
    {"algorithm.adv_estimator", "rl.algorithm"},
    {"actor.use_kl_loss", "rl.use_reference"},
    {"data.max_prompt_length", "rl.prompt_tokens.mean"},
    {"rollout.max_model_len", "rl.response_tokens.cap"},
    {"rollout.name", "rl.rollout.engine"},
    {"trainer.total_training_steps", "rl.steps"},
    {"trainer.total_epochs", "rl.steps"},
    {"trainer.test_freq", "rl.validation.every"},
    {"trainer.n_gpus_per_node", "cluster.pools.main.gpus_per_node"},
    {"actor.ppo_micro_batch_size_per_gpu", "rl.train.micro_batch"},
    {"actor.ppo_max_token_len_per_gpu", "rl.train.micro_batch_tokens"},
    {"actor.ulysses_sequence_parallel_size", "rl.train.cp"},
    {"actor.fsdp_config.fsdp_size", "rl.train.shard_size"},
    {"actor.fsdp_config.param_offload", "rl.idle_offload.parameters"},
    {"actor.fsdp_config.optimizer_offload", "rl.idle_offload.optimizer"},
});

/// What an engine is given directly replaces verl's own setting.
constexpr auto kEngineArguments = std::to_array<std::pair<const char*, const char*>>({
    {"vllm.max_model_len", "max_model_len"},
    {"vllm.max_num_seqs", "max_num_seqs"},
    {"vllm.max_num_batched_tokens", "max_num_batched_tokens"},
    {"sglang.context_length", "max_model_len"},
    {"sglang.max_running_requests", "max_num_seqs"},
    {"trtllm.max_seq_len", "max_model_len"},
});

void prefer(SourceSettings& source, const std::string& name, const std::string& to) {
  if (!source.has(name) || source.peek(name) == "None") return;
  source.drop(to);
  source.alias(name, to);
}

/// Names that releases and recipes spell in two ways.
void settle_names(SourceSettings& source) {
  source.alias("generators.test_freq", "trainer.test_freq");
  source.alias("model.lora.rank", "model.megatron_lora_rank");
  source.alias("reward_model.forward_max_token_len_per_gpu", "reward_model.max_token_len_per_gpu");
  source.alias("reward.reward_model.model_path", "reward_model.model.path");
  for (const std::string name : {"enable", "enable_resource_pool", "nnodes", "n_gpus_per_node"})
    source.alias("reward.reward_model." + name, "reward_model." + name);
  if (!source.in_doubt("rollout.response_length"))
    prefer(source, "rollout.response_length", "data.max_response_length");
  const std::string engine = source.has("rollout.name") ? source.peek("rollout.name") : "vllm";
  for (const auto& [argument, name] : kEngineArguments) {
    if (std::string_view(argument).starts_with(engine + "."))
      prefer(source, fmt::format("rollout.engine_kwargs.{}", argument), fmt::format("rollout.{}", name));
  }
}

std::string mode_of(SourceSettings& source) {
  const std::string launch = source.text("launch.program") + source.peek("launch.config");
  if (launch.find("fully_async") != std::string::npos || source.has("async_training.staleness_threshold"))
    return "async";
  const bool apart = source.count("generators.nnodes", 0) > 0 && !source.flag("hybrid_engine");
  return launch.find("one_step_off") != std::string::npos || apart ? "one_step_off" : "sync";
}

std::string algorithm_of(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string estimator = source.text("algorithm.adv_estimator", "gae");
  std::string loss = source.text("actor.policy_loss.loss_mode");
  const bool scaled = source.flag("algorithm.norm_adv_by_std_in_grpo", true);
  if (source.flag("critic.enable", estimator == "gae")) return "ppo";
  if (matches_any(loss, "gspo cispo gpg")) return loss;
  if (estimator.starts_with("rloo")) return "rloo";
  if (matches_any(estimator, "reinforce_plus_plus* remax gae")) return "reinforce++";
  if (estimator == "gpg") return "gpg";
  if (!estimator.starts_with("grpo"))
    draft.assume(fmt::format("The estimator {:.40} is taken to cost what GRPO does.", estimator),
                 "rl.algorithm");
  if (matches_any(source.peek("algorithm.filter_groups.enable"), "[Tt]rue")) return "dapo";
  return scaled ? "grpo" : "dr-grpo";
}

void put_algorithm(Draft& draft) {
  SourceSettings& source = draft.source;
  draft.put_text("rl.algorithm", algorithm_of(draft), "algorithm.adv_estimator");
  if (source.peek("algorithm.adv_estimator") == "remax")
    source.leave_out("algorithm.adv_estimator", "its greedy rollout for each prompt is not simulated");
  const bool in_loss = source.flag("actor.use_kl_loss");
  const bool in_reward = source.flag("algorithm.use_kl_in_reward");
  // Early releases ran the reference whatever these said, and their logs show it.
  draft.put_flag("rl.use_reference", in_loss || in_reward || source.has("logged.has_reference"));
}

/// A step here ends with a weight sync, which the fully asynchronous trainer makes after several of its own.
int async_batch(Draft& draft, int mini_batch) {
  SourceSettings& source = draft.source;
  const int rounds = source.count("async_training.trigger_parameter_sync_step").value_or(4);
  const int at_once = source.count("async_training.require_batches").value_or(1);
  if (at_once > 1 && rounds == 1) draft.put_text("rl.train_on", "batch");
  if (at_once > 1 && rounds > 1)
    source.leave_out("async_training.require_batches",
                     "it counts in the batch, but training starts on one mini-batch");
  source.skip("data.train_batch_size data.gen_batch_size");
  return checked_product("rl.prompts_per_step", {rounds, at_once, mini_batch});
}

void put_batch(Draft& draft, bool async) {
  SourceSettings& source = draft.source;
  const std::string mini = "actor.ppo_mini_batch_size";
  const int mini_batch = draft.copy_or("rl.mini_batch", mini, 256);
  if (async) draft.put_count("rl.prompts_per_step", async_batch(draft, mini_batch));
  if (!async) draft.copy_or("rl.prompts_per_step", "data.train_batch_size", 1024);
  draft.put_count("rl.mini_batch", std::min(mini_batch, draft.count("rl.prompts_per_step")), mini);
  draft.copy_or("rl.rollouts_per_prompt", "rollout.n", 1);
  if (source.count("actor.ppo_epochs") > 1) draft.copy("rl.epochs", "actor.ppo_epochs");
  if (source.flag("algorithm.filter_groups.enable")) {
    const int batch = draft.count("rl.prompts_per_step");
    source.skip("algorithm.filter_groups.metric");
    return put_dynamic_sampling(draft, async ? batch : source.count("data.gen_batch_size").value_or(batch),
                                source.count("algorithm.filter_groups.max_num_gen_batches", -1).value_or(0));
  }
  if (!async && source.count("data.gen_batch_size") > draft.count("rl.prompts_per_step"))
    source.leave_out("data.gen_batch_size", "only the prompts that are trained on are generated");
}

void put_run_length(Draft& draft, bool async) {
  SourceSettings& source = draft.source;
  std::optional<double> total = source.number("trainer.total_training_steps");
  if (const auto prompts = source.number("generators.total_rollout_steps"); async && prompts)
    total = *prompts / draft.count("rl.prompts_per_step");
  if (source.has("logged.total_steps")) total = source.number("logged.total_steps");
  RunLength length{total, "trainer.total_epochs", kUsualEpochs, source.number("logged.train_prompts"),
                   source.number("logged.steps")};
  if (!length.dataset_prompts) length.dataset_prompts = source.number("data.train_max_samples");
  if (source.has("logged.total_steps")) length.dataset_prompts.reset();
  put_steps(draft, length);
  const int sampled = std::max(0, source.count("data.val_max_samples", -1).value_or(0));
  put_validation(draft, "trainer.test_freq", source.count("logged.validation_prompts", 0).value_or(sampled),
                 "rollout.val_kwargs.n");
}

double rounded(double value, double per_unit) { return std::round(value * per_unit) / per_unit; }

void put_logged_lengths(Draft& draft, int cap) {
  SourceSettings& source = draft.source;
  const std::string from = "logged.response_mean";
  const bool observed = !has_own_responses(draft);
  const double limit = draft.count("rl.response_tokens.cap", cap);
  const double mean = std::clamp(rounded(*source.number(from), 10), 1.0, limit);
  draft.put_number("rl.prompt_tokens.mean", std::max(1.0, rounded(*source.number("logged.prompt_mean"), 10)),
                   from);
  if (observed) draft.put_number("rl.response_tokens.mean", mean, from);
  draft.put_count("rl.response_tokens.cap", cap, "data.max_response_length");
  if (!observed) return;
  draft.assume(fmt::format("Lengths are the means of the logged steps {} to {}.",
                           source.text("logged.first_step"), source.text("logged.last_step")),
               "rl.response_tokens.mean");
  if (limit != cap) return;
  const std::optional<double> longest = source.number("logged.response_max");
  const double share = rounded(source.number("logged.clip_ratio").value_or(0), 1e5);
  const double most_share = std::floor(1e5 * std::min(0.999, mean / cap)) / 1e5;
  if (share > 0) draft.put_number("rl.response_tokens.capped_share", std::min(share, most_share), from);
  if (longest)
    draft.put_number("rl.response_tokens.longest", std::clamp(std::round(*longest), mean, limit), from);
}

void put_lengths(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string name = "data.max_response_length";
  source.alias("rollout.response_length", name);
  source.alias("rollout.prompt_length", "data.max_prompt_length");
  const bool known = draft.given("rl.response_tokens.cap") == nullptr || !source.peek(name).empty();
  const int cap =
      known && source.find(name, "rl.response_tokens.cap") != nullptr ? *source.count(name) : kUsualLength;
  source.skip(name);
  const int prompt_limit = source.count("data.max_prompt_length").value_or(kUsualLength);
  const std::string of_engine = "rollout.max_model_len";
  const int total = source.count(of_engine).value_or(prompt_limit + cap);
  const bool binds = total < prompt_limit + cap;
  if (source.has("logged.response_mean")) {
    // Some releases overwrite the engine's limit, and their responses then show it.
    const double left = std::round(total - *source.number("logged.prompt_mean"));
    const bool held = binds && left < cap && source.number("logged.response_max").value_or(cap) < total &&
                      *source.number("logged.response_mean") < left;
    return put_logged_lengths(draft, held ? static_cast<int>(left) : cap);
  }
  // Where the engine's limit is the one that binds, prompts are guessed from it, up to half of their own.
  const double prompt = guess_prompts(draft, binds ? std::min(total, 2 * prompt_limit) : prompt_limit);
  guess_responses(draft, binds ? std::min(cap, tokens_after_prompt(draft, total, prompt, of_engine)) : cap,
                  name);
}

void put_mode(Draft& draft, const std::string& mode) {
  SourceSettings& source = draft.source;
  draft.put_text("rl.mode", mode);
  if (draft.text("rl.mode") == "async" && mode == "async") {
    if (draft.given("rl.staleness") == nullptr)
      copy_number(draft, "rl.lookahead", "async_training.staleness_threshold", 0.1);
    draft.put_flag("rl.partial_rollout", source.flag("async_training.partial_rollout", true));
  }
  source.skip("async_training.staleness_threshold async_training.partial_rollout");
  // The trainers that have moved from the recipes into verl take the log-probs of generation.
  const bool usual =
      mode == "async" || (mode != "sync" && source.peek("launch.program").starts_with("verl."));
  const bool bypassed = source.flag("algorithm.rollout_correction.bypass_mode",
                                    source.flag("actor.use_rollout_log_probs", usual));
  if (bypassed) draft.put_flag("rl.old_log_probs", false);
}

struct Nodes {
  int count = 1;
  int gpus_each = kUsualGpusPerNode;

  [[nodiscard]] int gpus() const { return checked_product("cluster.pools.main.nodes", {count, gpus_each}); }
};

Nodes nodes_of(SourceSettings& source, const std::string& block) {
  source.find(block + ".nnodes", "cluster.pools.main.nodes");
  return {source.count(block + ".nnodes", 0).value_or(1),
          source.count(block + ".n_gpus_per_node").value_or(kUsualGpusPerNode)};
}

RoleSizes sizes_of(Draft& draft, bool apart) {
  SourceSettings& source = draft.source;
  if (has_own_size(draft) && !apart &&
      (source.in_doubt("trainer.nnodes") || source.in_doubt("trainer.n_gpus_per_node")))
    return {};
  Nodes trainer = nodes_of(source, "trainer");
  if (!source.has("trainer.n_gpus_per_node"))
    trainer.gpus_each = draft.count("cluster.pools.main.gpus_per_node", trainer.gpus_each);
  RoleSizes sizes{.train = std::max(1, trainer.gpus()), .per_node = trainer.gpus_each};
  if (source.flag("reward_model.enable") && source.flag("reward_model.enable_resource_pool"))
    sizes.reward_model = nodes_of(source, "reward_model").gpus();
  if (!apart) return sizes;
  const Nodes generators = nodes_of(source, "generators");
  sizes.rollout = generators.gpus();
  const bool share_nodes =
      generators.count == trainer.count && trainer.gpus_each + generators.gpus_each <= kUsualGpusPerNode;
  sizes.per_node = share_nodes ? trainer.gpus_each + generators.gpus_each
                               : std::max(trainer.gpus_each, generators.gpus_each);
  if (share_nodes && trainer.count > 1)
    draft.assume(
        "Training and generation share each node in verl; here training gets the first GPUs, and generation "
        "the last.");
  return sizes;
}

}  // namespace

void translate(Draft& draft) {
  settle_names(draft.source);
  draft.offer_keys(kKeysOfOverrides);
  const std::string mode = mode_of(draft.source);
  const V1Mode v1 = mode == "sync" ? settle_v1_mode(draft.source) : V1Mode::sync;
  const bool separate = v1 == V1Mode::separate_async;
  put_model(draft, "model", "model.path");
  draft.put_text("rl.framework", "verl");
  put_algorithm(draft);
  put_batch(draft, mode == "async");
  put_lengths(draft);
  put_run_length(draft, mode == "async");
  put_mode(draft, mode);
  translate_v1_mode(draft, v1);
  translate_rollout(draft);
  RoleSizes sizes = sizes_of(draft, mode != "sync" || separate);
  // These asynchronous trainers log sums and means over several updates, which give no peak.
  if (sizes.train && mode != "async" && !separate && !has_own_gpu(draft))
    sizes.gpu = infer_gpu(draft, *sizes.train);
  translate_roles(draft, place_roles(draft, sizes));
  list_unused(draft);
}

}  // namespace rehearse::verl
