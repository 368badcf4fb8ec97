#include "scenarios/importers/draft.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include "scenarios/document.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/references.hpp"

namespace rehearse {
namespace {

std::vector<std::string> steps_of(const std::string& key) {
  std::vector<std::string> steps;
  boost::split(steps, key, [](char letter) { return letter == '.'; });
  return steps;
}

Node skeleton(const std::string& work, const Place& place) {
  Node pool = Node::block(place);
  pool.put("name", Node::scalar("main", place));
  Node document = Node::block(place);
  document.put("model", Node::block(place));
  document.put("cluster", Node::block(place)).put("pools", Node::list({pool})).place = place;
  document.put(work, Node::block(place));
  assign_paths(document, "");
  return document;
}

}  // namespace

Draft::Draft(JobFiles job_files, std::string work, SourceSettings settings, std::vector<std::string> changes)
    : files(std::move(job_files)),
      source(std::move(settings)),
      work_(std::move(work)),
      changes_(std::move(changes)),
      document_(skeleton(work_, {})) {
  given_ = document();
  document_ = skeleton(work_, {.file = files.main});
}

void Draft::put(const std::string& key, Node value) {
  const Place place{value.place.file.empty() ? files.main : value.place.file, value.place.line};
  if (key.starts_with("model")) model_.reset();
  const std::vector<std::string> steps = steps_of(key);
  Node* parent = &document_;
  for (std::size_t at = 0; at + 1 < steps.size(); ++at) {
    Node* child = parent->find(steps[at]);
    parent = child != nullptr ? child : &parent->put(steps[at], Node::block(place));
  }
  set_places(value, place);
  if (matches_any(value.text, "True False TRUE FALSE")) boost::to_lower(value.text);
  parent->put(steps.back(), std::move(value));
  assign_paths(document_, "");
}

void Draft::put_count(const std::string& key, int value) { put(key, codec::Count::write(value)); }

const Node* Draft::given(const std::string& key) const {
  const Node* node = find_path(given_, key);
  if (node == nullptr && key.ends_with(".mean")) {
    node = given(key.substr(0, key.rfind('.')));
    if (node != nullptr && !node->is_scalar()) return nullptr;
  }
  return node != nullptr && !node->place.file.empty() && node->kind != Node::Kind::empty ? node : nullptr;
}

Node Draft::held(const std::string& key) const {
  const bool of_model = key.starts_with("model.");
  if (of_model && !model_) model_ = expanded("model");
  const Node* node = of_model                ? find_path(*model_, key.substr(key.find('.') + 1))
                     : given(key) != nullptr ? given(key)
                                             : find_path(document_, key);
  return node != nullptr ? *node : Node();
}

int Draft::count(const std::string& key, int fallback) const {
  const Node value = held(key);
  return value.is_scalar() ? codec::Count{1, 1 << 26}.read(value) : fallback;
}

Node Draft::document(bool finished) const {
  Node changed = document_;
  for (const std::string& change : changes_) {
    try {
      apply_setting(changed, change);
    } catch (const InputError&) {
      // Removing a key, or changing a list's item, has to wait until it is there.
      const bool waits = change.ends_with("=null") || change.starts_with(work_ + ".");
      if (finished || !waits) throw;
    }
  }
  return changed;
}

Node Draft::expanded(const std::string& block) const {
  Node partial = document();
  for (const std::string other : {"model", "cluster", "training", "rl", "serving"}) {
    if (other != block) partial.erase(other);
  }
  const Node whole = expand(std::move(partial), standard_catalogue()).document;
  const Node* found = whole.find(block);
  if (found == nullptr) refuse(block, fmt::format("the file does not give it; add --set {}=VALUE", block));
  return *found;
}

}  // namespace rehearse
