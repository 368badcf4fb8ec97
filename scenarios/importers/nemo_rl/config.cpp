#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "scenarios/files/text_file.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/nemo_rl/nemo_rl.hpp"
#include "scenarios/importers/rl/omegaconf.hpp"

namespace rehearse::nemo_rl {
namespace {

using omegaconf::Leaves;

struct UsualValue {
  const char* name;
  const char* value;
  const char* key;  ///< That it decides. One without is not worth a remark.
};

/// The values of NeMo RL's smallest GRPO example, from which its other configs inherit.
constexpr auto kUsual = std::to_array<UsualValue>({
    {"grpo.num_prompts_per_step", "32", "rl.prompts_per_step"},
    {"grpo.num_generations_per_prompt", "16", "rl.rollouts_per_prompt"},
    {"grpo.val_period", "10", "rl.validation.every"},
    {"grpo.max_val_samples", "256", "rl.validation.prompts"},
    {"loss_fn.reference_policy_kl_penalty", "0.01", "rl.use_reference"},
    {"policy.train_global_batch_size", "512", "rl.mini_batch"},
    {"policy.train_micro_batch_size", "4", "rl.train.micro_batch_tokens"},
    {"policy.logprob_batch_size", "4", "rl.train.forward_batch_factor"},
    {"policy.max_total_sequence_length", "512", "rl.response_tokens.cap"},
    {"policy.precision", "bfloat16", nullptr},
    {"policy.sequence_packing.enabled", "true", "rl.train.micro_batch"},
    {"policy.megatron_cfg.sequence_parallel", "false", nullptr},
    {"policy.megatron_cfg.expert_tensor_parallel_size", "1", nullptr},
    {"cluster.num_nodes", "1", "cluster.pools.main.nodes"},
    {"cluster.gpus_per_node", "1", "cluster.pools.main.gpus_per_node"},
});

/// The parser's own description of a mistake may quote a value, so only its line is kept.
Node parse_config(const std::string& text, const std::string& file) {
  try {
    return parse_yaml(text, file);
  } catch (const InputError& error) {
    throw InputError({file, error.place().line},
                     "this is not one YAML document of a usual size; check the brackets, quotes, aliases and "
                     "repeated keys, and indent with spaces");
  }
}

std::string text_of(const Node& node) {
  std::vector<std::string> items;
  items.reserve(node.children.size());
  for (const Node& item : node.children) items.push_back(text_of(item));
  if (node.is_list() || node.is_block()) return fmt::format("[{}]", fmt::join(items, ","));
  std::string text = node.is_scalar() ? node.text : "None";
  for (const char* curled : {"\u201C", "\u201D", "\u2018", "\u2019"}) boost::erase_all(text, curled);
  return text;
}

/// `/` is the letter after `.`.
void erase_block(const std::string& name, Leaves& leaves) {
  leaves.erase(leaves.lower_bound(name + "."), leaves.lower_bound(name + "/"));
}

/// Blocks merge with those of the parents, unless they say `_override_`; any other value replaces.
void merge(const Node& block, const std::string& prefix, Leaves& leaves) {
  constexpr std::size_t kLongestName = 400;
  for (const Node& child : block.children) {
    const std::string name = prefix + child.name;
    if (name.size() > kLongestName)
      throw InputError({child.place.file, child.place.line},
                       "this name is too long for a setting; remove it");
    if (name == "defaults" || child.name == "_override_") continue;
    const Node* replaces = child.is_block() ? child.find("_override_") : nullptr;
    if (!child.is_block() || (replaces != nullptr && matches_any(replaces->text, "[Tt]rue")))
      erase_block(name, leaves);
    leaves.erase(name);
    if (child.is_block()) merge(child, name + ".", leaves);
    if (!child.is_block())
      leaves[name] = {.value = Node::scalar(text_of(child), {child.place.file, child.place.line, name})};
  }
}

struct Inheritance {
  Leaves leaves;
  std::vector<std::string> missing;
  int files = 0;

  void add(const Node& config) {
    if (!config.is_block()) config.refuse("this is not a block of settings; expected a NeMo RL config");
    if (const Node* parents = config.find("defaults");
        parents != nullptr && parents->kind != Node::Kind::empty) {
      for (const Node& parent : parents->is_list() ? parents->children : std::vector{*parents})
        add_parent(parent);
    }
    merge(config, "", leaves);
  }

  void add_parent(const Node& named) {
    constexpr int kMostFiles = 32;
    if (++files > kMostFiles)
      named.refuse("the configs inherit in a circle, or from over 32 files; remove this");
    const Node name = named.is_scalar() ? Node::scalar(text_of(named), named.place) : named;
    const std::filesystem::path path = path_named_by(name);
    std::error_code ignored;
    if (std::filesystem::is_regular_file(path, ignored))
      return add(parse_config(read_text(path, kMegabyte, name.place), path.string()));
    missing.push_back(last_name_in(name.text));
  }
};

void refuse_other_algorithms(const Leaves& leaves) {
  const auto first_of = [&](const std::string& block) {
    const auto leaf = leaves.lower_bound(block + ".");
    return leaf != leaves.end() && leaf->first.starts_with(block + ".") ? &leaf->second.value : nullptr;
  };
  if (first_of("grpo") != nullptr) return;
  for (const char* other : {"sft", "dpo", "rm", "distillation", "ppo"}) {
    if (const Node* value = first_of(other))
      value->refuse(
          fmt::format("this is a config for {}; only those with a grpo block can be imported", other));
  }
}

void add_usual(Inheritance& inherited, SourceSettings& source) {
  const auto add = [&](const UsualValue& usual) {
    const SourceSettings::Setting setting{
        .value = Node::scalar(usual.value, {source.main_file, 0, usual.name}), .read = true};
    if (!inherited.leaves.try_emplace(usual.name, setting).second || usual.key == nullptr) return;
    source.assume(fmt::format("Not given, so as in NeMo RL's GRPO example: {} {}.", usual.name, usual.value),
                  usual.key);
  };
  std::ranges::for_each(kUsual, add);
  if (std::ranges::any_of(inherited.missing,
                          [](const std::string& name) { return matches_any(name, "*megatron*"); }))
    add({"policy.megatron_cfg.enabled", "true", "rl.train.framework"});
}

}  // namespace

bool is_config(const std::string& text) {
  std::set<std::string> blocks;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t colon = line.find(':');
    if (colon == std::string::npos) continue;
    const std::string name = boost::trim_copy_if(line.substr(0, colon), boost::is_any_of(" \t\"'{"));
    if (name == "grpo" || name == "policy" || name == "defaults" || name == "cluster") blocks.insert(name);
    if (name == "defaults" && line.find("grpo") != std::string::npos) return true;
  }
  return blocks.contains("grpo") || (blocks.contains("defaults") && blocks.size() > 1) ||
         (blocks.contains("policy") && text.find("model_name") != std::string::npos);
}

SourceSettings read_config(const std::string& text, const std::string& file) {
  if (text.size() > kMegabyte)
    throw InputError({.file = file}, "this is over 1 MB; import only NeMo RL's config");
  Inheritance inherited;
  inherited.add(parse_config(text, file));
  refuse_other_algorithms(inherited.leaves);
  SourceSettings source;
  source.main_file = file;
  for (const std::string& name : inherited.missing) {
    source.assume(
        fmt::format("The parent config {} is missing, so NeMo RL's usual values stand for it. "
                    "Import the file in its own folder to use it.",
                    name));
  }
  add_usual(inherited, source);
  omegaconf::interpolate(inherited.leaves);
  for (auto& [name, setting] : inherited.leaves) source.put(name, std::move(setting));
  return source;
}

}  // namespace rehearse::nemo_rl
