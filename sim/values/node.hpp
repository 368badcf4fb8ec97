#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/values/errors.hpp"

namespace rehearse {

/// A document as the user wrote it, whatever its syntax. Every value remembers its place.
struct Node {
  enum class Kind : std::uint8_t { empty, scalar, list, block };

  Kind kind = Kind::empty;
  std::string name;  ///< Its key in the enclosing block.
  std::string text;  ///< Of a scalar.
  std::vector<Node> children;
  Place place;

  static Node scalar(std::string text, Place place = {});
  static Node list(std::vector<Node> items = {});
  static Node block(Place place = {});

  [[nodiscard]] bool is_scalar() const { return kind == Kind::scalar; }
  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  [[nodiscard]] bool is_block() const { return kind == Kind::block; }

  /// The value of a block's key, or the list item with that `name` or index; null if there is none.
  [[nodiscard]] const Node* find(std::string_view key) const;
  [[nodiscard]] Node* find(std::string_view key);

  /// Adds a key to a block, or replaces its value.
  Node& put(std::string key, Node value);
  void erase(std::string_view key);

  /// How an error message quotes the value.
  [[nodiscard]] std::string quoted() const;
  [[noreturn]] void refuse(std::string problem) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, name, text, children, place);
  }
};

/// The value at a dotted path; null if there is none.
const Node* find_path(const Node& root, std::string_view path);

/// `base` with the keys of `changes` on top. Blocks merge; any other value replaces.
Node overlay(Node base, const Node& changes);

/// Gives a value and all inside it this place.
void set_places(Node& node, const Place& place);

/// Sets every `place.key` to the path from the root, given that of `node` itself.
void assign_paths(Node& node, const std::string& path);

/// The place of `key`, or of the nearest block around it when the document leaves it out.
Place locate(const Node& root, const std::string& key);

}  // namespace rehearse
