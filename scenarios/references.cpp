#include "scenarios/references.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "scenarios/files/text_file.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/framework_defaults.hpp"
#include "scenarios/hugging_face/cache.hpp"
#include "scenarios/hugging_face/names.hpp"
#include "scenarios/hugging_face/reader.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/profile_file.hpp"

namespace rehearse {
namespace {

/// Removes a key that holds a list, or one item, and returns the items.
std::vector<Node> take_items(Node& block, std::string_view key) {
  const Node* value = block.find(key);
  if (value == nullptr) return {};
  std::vector<Node> items = value->is_list() ? value->children : std::vector<Node>{*value};
  block.erase(key);
  return items;
}

/// A name, a block, or a block that changes its `base`.
template <class LookUp>
Node expand_named(const Node& node, const LookUp& look_up) {
  if (!node.is_block()) return look_up(node);
  const Node* base = node.find("base");
  if (base == nullptr) return node;
  Node changed = overlay(look_up(*base), node);
  changed.erase("base");
  return changed;
}

Node shape_in_config(const std::filesystem::path& path, const Node& name) {
  Node shape = model_keys().write(read_hugging_face(path, name.place));
  shape.place = name.place;
  for (Node& key : shape.children) key.place = {.file = path.string(), .key = key.name};
  return shape;
}

/// The catalogue's entry for a name as the hub spells it, with or without its owner.
std::optional<Node> look_up_release(const Node& name, const Catalogue& catalogue) {
  const std::string release = name.text.substr(name.text.find('/') + 1);
  const std::optional<std::string> known = match_release(release, catalogue);
  if (!known) return std::nullopt;
  Node shape = catalogue.entry(Shelf::models, Node::scalar(*known, name.place));
  if (is_quantised_release(release)) {
    const std::string earlier = shape.find("note") != nullptr ? shape.find("note")->text + " " : "";
    shape.put("note", Node::scalar(earlier + kQuantisationNote, name.place));
  }
  return shape;
}

Node look_up_cached(const Node& name) {
  const std::optional<std::filesystem::path> snapshot = cached_snapshot(name.text);
  if (!snapshot) {
    name.refuse(fmt::format(
        "{} is no file or folder, no model of the catalogue, and not in the Hugging Face cache {}. Nothing "
        "is "
        "downloaded; run `hf download {} config.json`, or give a path or a name from `rehearse list models`",
        name.quoted(), hub_cache().string(), name.text));
  }
  Node shape = shape_in_config(*snapshot, name);
  shape.put("name", name);
  return shape;
}

Node look_up_model(const Node& name, const Catalogue& catalogue) {
  if (!name.is_scalar()) codec::refuse_value(name, "a model's name, the path of a config.json, or a shape");
  if (catalogue.has(Shelf::models, name.text)) return catalogue.entry(Shelf::models, name);
  const std::filesystem::path path = path_named_by(name);
  const bool of_hub = is_hub_name(name.text);
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored) || name.text.ends_with(".json") ||
      (!of_hub && name.text.find('/') != std::string::npos)) {
    return shape_in_config(path, name);
  }
  if (std::optional<Node> shape = look_up_release(name, catalogue)) return *shape;
  if (of_hub) return look_up_cached(name);
  return catalogue.entry(Shelf::models, Node::scalar(boost::to_lower_copy(name.text), name.place));
}

/// `--set model.layer_kinds.W.heads=8` makes a block of changes by name, since the list is still in the base.
Node with_changed_kinds(Node shape, const Node& changes) {
  Node* kinds = shape.find("layer_kinds");
  for (const Node& change : changes.children) {
    Node* kind = kinds != nullptr ? kinds->find(change.name) : nullptr;
    if (kind == nullptr) {
      const Node* pattern = shape.find("layer_pattern");
      change.refuse(
          fmt::format("the base has no such kind of layer; {}",
                      pattern != nullptr ? "its pattern is " + pattern->quoted() : "give a list of kinds"));
    }
    *kind = overlay(std::move(*kind), change);
  }
  return shape;
}

Profile take_profiles(Node& document) {
  Profile all;
  for (const Node& item : take_items(document, "profiles")) {
    all = overlaid(std::move(all),
                   read_profile(item.is_block() ? item : read_yaml(path_named_by(item), item.place)));
  }
  return all;
}

/// Those of roles, pipelines, replicas and drafters.
void expand_inner_models(Node& node, const Catalogue& catalogue) {
  for (Node& child : node.children) {
    if (const Node* model = child.is_block() ? child.find("model") : nullptr)
      child.put("model", expand_model(*model, catalogue));
    expand_inner_models(child, catalogue);
  }
}

void expand_blocks(Expansion& expansion, const Catalogue& catalogue) {
  Node& document = expansion.document;
  if (const Node* model = document.find("model")) document.put("model", expand_model(*model, catalogue));
  if (Node* training = document.find("training")) {
    expansion.frameworks = apply_framework(*training, expansion.profile, catalogue);
    if (const Node* teacher = training->is_block() ? training->find("teacher") : nullptr)
      training->put("teacher", expand_model(*teacher, catalogue));
  }
  if (Node* rl = document.find("rl"); rl != nullptr && rl->is_block()) {
    expansion.rl_frameworks = apply_rl_framework(*rl, expansion.profile, catalogue);
    expansion.frameworks = apply_framework(*rl->find("train"), expansion.profile, catalogue);
    inherit_from_trainer(*rl);
    expand_inner_models(*rl, catalogue);
  }
  if (Node* serving = document.find("serving")) expand_inner_models(*serving, catalogue);
  Node* cluster = document.find("cluster");
  Node* pools = cluster != nullptr ? cluster->find("pools") : nullptr;
  if (pools == nullptr || !pools->is_list()) return;
  for (Node& pool : pools->children) pool = expand_pool(std::move(pool), catalogue);
}

}  // namespace

Node expand_gpu(const Node& gpu, const Catalogue& catalogue) {
  const auto look_up = [&](const Node& name) { return catalogue.entry(Shelf::gpus, name); };
  Node datasheet = expand_named(gpu, look_up);
  if (const Node* like = datasheet.find("like")) look_up(*like);  // Refuses an unknown name.
  return datasheet;
}

Node expand_model(const Node& model, const Catalogue& catalogue) {
  const Node* kinds = model.is_block() && model.find("base") != nullptr ? model.find("layer_kinds") : nullptr;
  if (kinds == nullptr || !kinds->is_block())
    return expand_named(model, [&](const Node& name) { return look_up_model(name, catalogue); });
  Node rest = model;
  rest.erase("layer_kinds");
  return with_changed_kinds(expand_model(rest, catalogue), *kinds);
}

Node expand_pool(Node pool, const Catalogue& catalogue) {
  if (!pool.is_block()) return pool;
  if (const Node* node = pool.find("node")) {
    Node type = catalogue.entry(Shelf::nodes, *node);
    // A block that is not a whole datasheet changes the node's GPU.
    Node* gpu = pool.find("gpu");
    const auto lacks = [gpu](const KeyInfo& key) { return key.required && gpu->find(key.name) == nullptr; };
    const bool changes = gpu != nullptr && gpu->is_block() && gpu->find("base") == nullptr &&
                         std::ranges::any_of(gpu_keys().keys(), lacks);
    if (const Node* own = type.find("gpu"); changes && own != nullptr)
      *gpu = overlay(expand_gpu(*own, catalogue), *gpu);
    if (gpu != nullptr) type.erase("gpu");
    pool.erase("node");
    pool = overlay(std::move(type), pool);
  }
  if (const Node* gpu = pool.find("gpu")) pool.put("gpu", expand_gpu(*gpu, catalogue));
  return pool;
}

Expansion expand(Node document, const Catalogue& catalogue) {
  std::optional<Catalogue> extended;
  for (const Node& path : take_items(document, "catalogue")) {
    if (!extended) extended = catalogue;
    extended->add(path_named_by(path), path.place);
  }
  Expansion expansion{.profile = take_profiles(document)};
  expansion.document = std::move(document);
  expand_blocks(expansion, extended ? *extended : catalogue);
  return expansion;
}

}  // namespace rehearse
