#include "sim/values/node.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <utility>

namespace rehearse {
namespace {

/// A list item goes by its name if it has one.
std::string item_name(const Node& item, std::size_t index) {
  const Node* name = item.is_block() ? item.find("name") : nullptr;
  return name != nullptr && name->is_scalar() ? name->text : std::to_string(index);
}

template <class NodeType>
NodeType* find_child(NodeType& parent, std::string_view key) {
  for (std::size_t index = 0; index < parent.children.size(); ++index) {
    NodeType& child = parent.children[index];
    if (parent.is_block() ? child.name == key : item_name(child, index) == key) return &child;
  }
  for (std::size_t index = 0; parent.is_list() && index < parent.children.size(); ++index) {
    if (std::to_string(index) == key) return &parent.children[index];
  }
  return nullptr;
}

}  // namespace

Node Node::scalar(std::string text, Place place) {
  return {.kind = Kind::scalar, .text = std::move(text), .place = std::move(place)};
}

Node Node::list(std::vector<Node> items) { return {.kind = Kind::list, .children = std::move(items)}; }

Node Node::block(Place place) { return {.kind = Kind::block, .place = std::move(place)}; }

const Node* Node::find(std::string_view key) const { return find_child(*this, key); }

Node* Node::find(std::string_view key) { return find_child(*this, key); }

Node& Node::put(std::string key, Node value) {
  Node* existing = find(key);
  value.name = std::move(key);
  return existing != nullptr ? (*existing = std::move(value)) : children.emplace_back(std::move(value));
}

void Node::erase(std::string_view key) {
  std::erase_if(children, [key](const Node& child) { return child.name == key; });
}

std::string Node::quoted() const {
  constexpr std::size_t kLongestQuote = 80;
  if (is_list()) return "a list";
  if (is_block()) return "a block of keys";
  if (!is_scalar()) return "an empty value";
  return fmt::format("'{}{}'", text.substr(0, kLongestQuote), text.size() > kLongestQuote ? "..." : "");
}

void Node::refuse(std::string problem) const { throw InputError(place, std::move(problem)); }

const Node* find_path(const Node& root, std::string_view path) {
  const std::size_t dot = path.find('.');
  const Node* child = root.find(path.substr(0, dot));
  return child == nullptr || dot == std::string_view::npos ? child : find_path(*child, path.substr(dot + 1));
}

Node overlay(Node base, const Node& changes) {
  if (!base.is_block() || !changes.is_block()) return changes;
  for (const Node& change : changes.children) {
    if (Node* old = base.find(change.name)) {
      *old = overlay(std::move(*old), change);
    } else {
      base.children.push_back(change);
    }
  }
  base.name = changes.name;
  base.place = changes.place;
  return base;
}

void set_places(Node& node, const Place& place) {
  node.place = place;
  for (Node& child : node.children) set_places(child, place);
}

void assign_paths(Node& node, const std::string& path) {
  node.place.key = path;
  for (std::size_t index = 0; index < node.children.size(); ++index) {
    Node& child = node.children[index];
    const std::string step = node.is_block() ? child.name : item_name(child, index);
    assign_paths(child, path.empty() ? step : fmt::format("{}.{}", path, step));
  }
}

Place locate(const Node& root, const std::string& key) {
  const Node* node = &root;
  for (const auto step : std::views::split(key, '.')) {
    const Node* child = node->find(std::string_view(step.begin(), step.end()));
    if (child == nullptr) break;
    node = child;
  }
  return {node->place.file, node->place.line, key};
}

}  // namespace rehearse
