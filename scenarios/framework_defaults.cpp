#include "scenarios/framework_defaults.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

/// The size of a pass is given in one of two ways, and the nearer block's way wins.
Node role_on_top_of(Node base, const Node& own) {
  if (own.find("micro_batch") != nullptr) base.erase("micro_batch_tokens");
  if (own.find("micro_batch_tokens") != nullptr) {
    base.erase("micro_batch");
    base.erase("padding");
  }
  return overlay(std::move(base), own);
}

bool is_rl_framework(const Node* entry) { return entry->find("rl") != nullptr; }

[[noreturn]] void refuse_rl_framework(const Node& name, const Catalogue& catalogue) {
  std::vector<std::string> known{"generic"};
  for (const std::string& other : catalogue.names(Shelf::frameworks)) {
    if (std::ranges::any_of(catalogue.lineage(Shelf::frameworks, Node::scalar(other)), is_rl_framework))
      known.push_back(other);
  }
  name.refuse(fmt::format("{} is not an RL framework; {}", name.quoted(),
                          catalogue.has(Shelf::frameworks, name.text) ? "name it in rl.train.framework"
                                                                      : suggest(name.text, known)));
}

}  // namespace

std::vector<std::string> apply_framework(Node& training, const Profile& profile, const Catalogue& catalogue) {
  const Node* name = training.is_block() ? training.find("framework") : nullptr;
  if (name == nullptr) return {};
  const bool in_profile =
      profile.contains("frameworks." + name->text) || profile.contains("rl." + name->text);
  if (!catalogue.has(Shelf::frameworks, name->text) && in_profile) return {name->text};
  std::vector<std::string> names;
  for (const Node* ancestor : catalogue.lineage(Shelf::frameworks, *name)) names.push_back(ancestor->name);
  const Node entry = catalogue.entry(Shelf::frameworks, *name);
  check_keys(entry, {{.name = "about"}, {.name = "defaults"}, {.name = "rl"}});
  if (const Node* defaults = entry.find("defaults")) training = overlay(*defaults, training);
  return names;
}

std::vector<std::string> apply_rl_framework(Node& rl, const Profile& profile, const Catalogue& catalogue) {
  if (rl.find("train") == nullptr) rl.put("train", Node::block(rl.place));
  if (rl.find("framework") == nullptr || rl.find("framework")->text == "generic") return {};
  const Node name = Node::scalar(codec::Text{}.read(*rl.find("framework")), rl.find("framework")->place);
  Node train = *rl.find("train");
  if (train.is_block() && train.find("framework") == nullptr) train.put("framework", name);

  std::vector<std::string> names;
  if (catalogue.has(Shelf::frameworks, name.text)) {
    const std::vector<const Node*> lineage = catalogue.lineage(Shelf::frameworks, name);
    for (auto entry = std::ranges::find_if(lineage, is_rl_framework); entry != lineage.end(); ++entry)
      names.push_back((*entry)->name);
  }
  if (!names.empty()) {
    const Node defaults = *catalogue.entry(Shelf::frameworks, name).find("rl");
    if (const Node* base = defaults.find("train")) train = role_on_top_of(*base, train);
    const Node* engine = defaults.find("rollout");
    if (Node* kinds = rl.find("rollout"); engine != nullptr && kinds != nullptr && kinds->is_list()) {
      for (Node& kind : kinds->children) kind = overlay(*engine, kind);
    }
    rl = overlay(defaults, rl);
  }
  if (names.empty() && !profile.contains("rl." + name.text)) refuse_rl_framework(name, catalogue);
  rl.put("train", std::move(train));
  return names.empty() ? std::vector{name.text} : names;
}

void inherit_from_trainer(Node& rl) {
  constexpr auto kOfTheTrainerAlone = std::to_array<std::string_view>({"pool", "gpus", "first_gpu", "dp"});
  constexpr auto kOfItsModel = std::to_array<std::string_view>(
      {"tp", "pp", "cp", "ep", "etp", "virtual_stages", "stage_layers", "shard_size"});
  for (const std::string role : {"reference", "critic", "reward_model"}) {
    const Node* own = rl.find(role);
    if (own == nullptr || !own->is_block()) continue;
    const std::vector<KeyInfo>& keys = std::ranges::find(rl_keys().keys(), role, &KeyInfo::name)->nested;
    Node base = *rl.find("train");
    std::erase_if(base.children, [&](const Node& key) {
      return std::ranges::count(keys, key.name, &KeyInfo::name) == 0 ||
             std::ranges::count(kOfTheTrainerAlone, key.name) > 0 ||
             (own->find("model") != nullptr && std::ranges::count(kOfItsModel, key.name) > 0);
    });
    rl.put(role, role_on_top_of(std::move(base), *own));
  }
}

}  // namespace rehearse
