#include "scenarios/importers/rl/roles.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/rl/workload.hpp"
#include "scenarios/importers/verl/verl.hpp"

namespace rehearse::verl {
namespace {

using namespace rl_import;

/// A role's key, and the starts of the names of its settings.
struct Role {
  std::string key;
  std::string worker;
  std::string model;
  std::string fsdp;
};

/// The settings for the size of a pass start with `prefix`.
struct PassNames {
  std::string prefix;
  std::string dynamic;
};

bool uses_megatron(SourceSettings& source) {
  const std::string usual =
      source.peek("launch.config").find("megatron") != std::string::npos ? "megatron" : "fsdp";
  const std::string name = source.has("actor.strategy") ? "actor.strategy" : "model_engine";
  const std::string strategy = source.text(name, usual);
  if (!matches_any(strategy, "fsdp fsdp2 dp megatron")) source.leave_out(name, "FSDP is simulated instead");
  return strategy == "megatron";
}

class Roles {
 public:
  Roles(Draft& draft, int gpus)
      : draft_(draft), source_(draft.source), gpus_(gpus), megatron_(uses_megatron(source_)) {}

  void put_all() {
    const PassSize pass = put_actor();
    const bool has_lora = draft_.number("rl.train.lora_rank", 0) > 0;
    if (draft_.text("rl.use_reference") == "true" && !has_lora) put_reference(pass);
    if (draft_.text("rl.algorithm") == "ppo") put_critic(pass, has_lora);
    if (source_.flag("reward_model.enable")) put_reward_model(pass);
    put_idle_offload();
  }

 private:
  PassSize put_actor() {
    const Role actor{"rl.train", "actor.", "model.", "actor.fsdp_config."};
    if (megatron_) draft_.put_text("rl.train.framework", "verl-megatron");
    put_layout(actor);
    if (megatron_) put_megatron_stages(draft_, "actor.megatron.override_transformer_config.");
    put_training(actor);
    const std::string rank = megatron_ ? "model.megatron_lora_rank" : "model.lora_rank";
    if (source_.count(rank, 0) > 0) draft_.copy("rl.train.lora_rank", rank);
    put_precision(draft_, "rl.train.precision",
                  megatron_ ? "actor.megatron.dtype" : "actor.fsdp_config.dtype");

    const PassSize usual{.size = 16384, .by_tokens = true};
    const PassNames names{"actor.ppo_", "actor.use_dynamic_bsz"};
    if (!source_.flag(names.dynamic) && !sequences_of(actor, names) &&
        draft_.given("rl.train.micro_batch") == nullptr)
      draft_.assume(
          "The file gives no micro-batch, so passes are filled by tokens. Change that with --set "
          "rl.train.micro_batch=N.",
          "rl.train.micro_batch");
    PassSize pass = pass_of(actor, names, usual, false);
    put_padded_pass(actor, pass);
    const PassSize forward =
        pass_of(actor, {"rollout.log_prob_", "rollout.log_prob_use_dynamic_bsz"}, pass, pass.by_tokens);
    if (draft_.text("rl.old_log_probs") != "false") put_forward_pass(draft_, actor.key, forward, pass);
    return pass;
  }

  void put_reference(const PassSize& of_actor) {
    const Role reference{"rl.reference", "ref.", "model.", "ref.fsdp_config."};
    put_layout(reference, true);
    put_own_pass(reference, pass_of(reference, {"ref.log_prob_", "ref.log_prob_use_dynamic_bsz"}, of_actor,
                                    of_actor.by_tokens));
  }

  void put_critic(const PassSize& of_actor, bool actor_has_lora) {
    const Role critic{"rl.critic", "critic.", "critic.model.", "critic.model.fsdp_config."};
    if (!source_.has("critic.model.path")) {
      draft_.assume(
          "The critic is taken to have the policy's shape. Change that with --set rl.critic.model=NAME.",
          "rl.critic.model");
    } else if (source_.text("critic.model.path") != source_.peek("model.path")) {
      put_model(draft_, "rl.critic.model", "critic.model.path");
    }
    put_layout(critic);
    put_training(critic);
    const int rank = source_.count("critic.model.lora_rank", 0).value_or(0);
    if (rank > 0 || actor_has_lora) draft_.put_count("rl.critic.lora_rank", rank, "critic.model.lora_rank");
    const PassSize pass =
        pass_of(critic, {"critic.ppo_", "critic.use_dynamic_bsz"}, larger(of_actor), of_actor.by_tokens);
    put_own_pass(critic, pass);
    put_forward_pass(draft_, critic.key,
                     pass_of(critic, {"critic.forward_", "critic.use_dynamic_bsz"}, pass, pass.by_tokens),
                     pass);
    for (const auto& [name, key] :
         {std::pair("critic.ppo_mini_batch_size", "rl.mini_batch"), {"critic.ppo_epochs", "rl.epochs"}}) {
      if (source_.count(name).value_or(draft_.count(key)) != draft_.count(key))
        source_.leave_out(name, "the critic follows the policy in this");
    }
  }

  void put_reward_model(const PassSize& of_actor) {
    const Role reward{"rl.reward_model", "reward_model.", "reward_model.model.",
                      "reward_model.model.fsdp_config."};
    put_model(draft_, "rl.reward_model.model", "reward_model.model.path");
    put_layout(reward);
    put_own_pass(reward, pass_of(reward, {"reward_model.", "reward_model.use_dynamic_bsz"}, larger(of_actor),
                                 of_actor.by_tokens));
  }

  /// The critic and the reward model default to a budget of tokens of their own.
  static PassSize larger(const PassSize& of_actor) {
    return of_actor.by_tokens ? PassSize{32768, true} : of_actor;
  }

  void put_layout(const Role& role, bool follows_trainer = false) {
    if (megatron_) return put_megatron_degrees(draft_, role.key, role.worker + "megatron.", follows_trainer);
    const std::string ulysses = role.worker + "ulysses_sequence_parallel_size";
    const std::string of_engine = role.fsdp + "ulysses_sequence_parallel_size";
    const std::string name = source_.count(of_engine) > 1 ? of_engine : ulysses;
    const int inherited = role.key == "rl.train" ? 1 : draft_.count("rl.train.cp");
    const int cp = source_.count(name).value_or(follows_trainer ? inherited : 1);
    if (cp != inherited) draft_.put_count(role.key + ".cp", cp, name);
    source_.skip(ulysses);
    const int shard = source_.count(role.fsdp + "fsdp_size", -1).value_or(-1);
    const bool partial = shard > 0 && shard < gpus_;
    if (partial || (role.key == "rl.critic" && !draft_.text("rl.train.shard_size").empty()))
      draft_.put_count(role.key + ".shard_size", partial ? shard : gpus_, role.fsdp + "fsdp_size");
    if (source_.flag(role.fsdp + "forward_prefetch")) draft_.put_flag(role.key + ".prefetch", true);
  }

  void put_training(const Role& role) {
    if (megatron_) return put_megatron_training(role);
    const std::string checkpointing = role.model + "enable_gradient_checkpointing";
    draft_.put_text(role.key + ".recompute", source_.flag(checkpointing, true) ? "full" : "none",
                    checkpointing);
    put_offload(role, "activations", source_.flag(role.model + "enable_activation_offload"));
    const bool second =
        source_.peek("actor.strategy") == "fsdp2" || source_.peek("actor.fsdp_config.strategy") == "fsdp2";
    const bool on_host = second && source_.flag(role.fsdp + "offload_policy");
    if (!second)
      source_.skip(
          fmt::format("{0}offload_policy {0}reshard_after_forward", role.fsdp));  // FSDP1 ignores them.
    const bool reshards = !second || source_.flag(role.fsdp + "reshard_after_forward", true);
    const int zero = reshards || on_host ? 3 : 2;
    if (zero != draft_.number("rl.train.zero", 3)) draft_.put_count(role.key + ".zero", zero);
    put_offload(role, "parameters", on_host);
    put_offload(role, "optimizer", on_host);
  }

  /// The critic would inherit the trainer's.
  void put_offload(const Role& role, const std::string& part, bool offloads) {
    if (offloads || draft_.number("rl.train.offload." + part, 0) > 0)
      draft_.put_count(role.key + ".offload." + part, offloads ? 1 : 0);
  }

  // Megatron recomputes only if it is given a granularity, which `enable_gradient_checkpointing` does not do.
  void put_megatron_training(const Role& role) {
    const std::string config = role.worker + "megatron.override_transformer_config.";
    const std::string checkpointing = role.model + "enable_gradient_checkpointing";
    const bool asked = source_.flag(checkpointing);
    for (const std::string name : {"granularity", "method", "num_layers"}) {
      if (asked)
        source_.alias(
            fmt::format("{}gradient_checkpointing_kwargs.activations_checkpoint_{}", role.model, name),
            fmt::format("{}recompute_{}", config, name));
    }
    put_megatron_recompute(draft_, role.key, config, false);
    if (asked && draft_.text(role.key + ".recompute") == "none") {
      source_.leave_out(checkpointing,
                        fmt::format("without a recompute_granularity Megatron recomputes nothing; if "
                                    "your run did, add --set {}.recompute=full",
                                    role.key));
    }
    if (!source_.flag(role.worker + "megatron.use_distributed_optimizer", true))
      draft_.put_count(role.key + ".zero", 0);
    const std::string optimizer = role.worker + "optim.override_optimizer_config.optimizer_";
    if (source_.flag(optimizer + "cpu_offload"))
      copy_number(draft_, role.key + ".offload.optimizer", optimizer + "offload_fraction", 1);
    copy_flag(draft_, role.key + ".fused_grad_accum", config + "gradient_accumulation_fusion");
    if (source_.flag(config + "moe_enable_deepep")) draft_.put_text(role.key + ".dispatch", "deepep");
    if (source_.find(config + "fp8") != nullptr)
      draft_.put_text(role.key + ".precision", "fp8", config + "fp8");
  }

  /// The older setting counts the sequences of all replicas together.
  std::optional<PassSize> sequences_of(const Role& role, const PassNames& names) {
    const std::string each = names.prefix + "micro_batch_size_per_gpu";
    const std::string all = names.prefix + "micro_batch_size";
    const std::optional<int> together = source_.count(all);
    if (const std::optional<int> size = source_.count(each)) return PassSize{*size, false, each};
    if (!together) return std::nullopt;
    int replicas = gpus_;
    for (const std::string degree : {".tp", ".pp", ".cp"})
      replicas = std::max(1, replicas / draft_.count(role.key + degree, draft_.count("rl.train" + degree)));
    return PassSize{std::max(1, *together / replicas), false, all};
  }

  PassSize pass_of(const Role& role, const PassNames& names, const PassSize& usual, bool usually_dynamic) {
    const std::string tokens = names.prefix + "max_token_len_per_gpu";
    const bool dynamic = source_.flag(names.dynamic, usually_dynamic);
    PassSize pass = usual;
    if (dynamic) pass = {source_.count(tokens).value_or(usual.by_tokens ? usual.size : 16384), true, tokens};
    if (!dynamic) pass = sequences_of(role, names).value_or(usual);
    source_.skip(fmt::format("{} {}micro_batch_size*", tokens, names.prefix));
    return pass;
  }

  /// Without `use_remove_padding`, FSDP runs on the limits of prompt and response.
  void put_padded_pass(const Role& role, const PassSize& pass) {
    const std::string name =
        megatron_ ? role.worker + "megatron.use_remove_padding" : role.model + "use_remove_padding";
    const bool pads = !source_.flag(name, true);
    if (!put_pass(draft_, role.key, pass)) {
      if (pads) source_.leave_out(name, "passes that are filled by tokens are simulated without padding");
      return;
    }
    if (pads || draft_.text("rl.train.padding") == "cap")
      draft_.put_text(role.key + ".padding", pads ? "cap" : "none", name);
    if (pads) spread_prompts();
    if (!source_.has(name) && !megatron_ && role.key != "rl.reference") {
      draft_.assume(
          fmt::format(
              "Padding is removed, as in recent verl. Older releases default to keeping it: for those, add "
              "{}{}=False to the command.",
              role.key == "rl.train" ? "actor_rollout_ref." : "", name),
          role.key + ".padding");
    }
  }

  /// Prompts are padded to their limit only if their lengths vary.
  void spread_prompts() {
    constexpr double kSigma = 0.3;
    const int limit = source_.count("data.max_prompt_length").value_or(512);
    if (draft_.number("rl.prompt_tokens.mean", limit) >= limit) return;
    draft_.put_number("rl.prompt_tokens.sigma", kSigma);
    draft_.put_count("rl.prompt_tokens.cap", limit, "data.max_prompt_length");
  }

  /// Another role would inherit the trainer's factor for forward passes.
  void put_own_pass(const Role& role, const PassSize& pass) {
    put_padded_pass(role, pass);
    if (draft_.number("rl.train.forward_batch_factor", 1) != 1)
      draft_.put_count(role.key + ".forward_batch_factor", 1);
  }

  void put_idle_offload() {
    const std::string engine = megatron_ ? "actor.megatron." : "actor.fsdp_config.";
    for (const auto& [key, name] :
         {std::pair("parameters", "param_offload"), {"optimizer", "optimizer_offload"}}) {
      const bool offloads = source_.flag(engine + name);
      draft_.put_flag(fmt::format("rl.idle_offload.{}", key), offloads, engine + name);
      const std::string of_critic =
          fmt::format("critic.{}.{}", megatron_ ? "megatron" : "model.fsdp_config", name);
      if (draft_.text("rl.algorithm") == "ppo" && source_.flag(of_critic, offloads) != offloads)
        source_.leave_out(of_critic, "the critic follows the policy in this");
    }
    // Under FSDP verl keeps frozen models on the host, whatever their settings say.
    const bool frozen = !megatron_ || source_.flag("ref.megatron.param_offload",
                                                   source_.flag("actor.megatron.param_offload"));
    const bool has_frozen =
        !draft_.text("rl.reward_model.model").empty() || draft_.text("rl.use_reference") == "true";
    if (has_frozen) draft_.put_flag("rl.idle_offload.frozen", frozen);
  }

  Draft& draft_;
  SourceSettings& source_;
  int gpus_;
  bool megatron_;
};

}  // namespace

void translate_roles(Draft& draft, int gpus) { Roles(draft, gpus).put_all(); }

}  // namespace rehearse::verl
