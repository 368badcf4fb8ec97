#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "sim/values/codecs.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// What users are told about a key, in errors and in the reference.
struct KeyInfo {
  std::string name;
  std::string accepts;
  std::string help;
  bool required = false;
  std::string fallback;         ///< The default as text; empty if there is none, or `help` explains it.
  std::vector<KeyInfo> nested;  ///< The keys of a block, or of each block in a list.
};

/// Refuses a node that is not a block, has an unknown key, or lacks a required one.
void check_keys(const Node& node, const std::vector<KeyInfo>& keys);

/// Binds a key to a member of `T`. The member's initial value is the key's default.
template <class T>
struct Key {
  KeyInfo info;
  std::function<void(const Node&, T&)> read;
  std::function<Node(const T&)> write;  ///< An empty node leaves the key out.
};

/// The one declaration of a block of keys. It is a codec itself, so blocks nest.
template <class T>
class Section {
 public:
  explicit Section(std::vector<Key<T>> keys) : declared_(declare(std::move(keys))) {}

  [[nodiscard]] T read(const Node& node) const {
    check_keys(node, keys());
    T value{};
    for (const Key<T>& key : declared_->keys) {
      if (const Node* given = node.find(key.info.name)) key.read(*given, value);
    }
    return value;
  }

  [[nodiscard]] Node write(const T& value) const {
    Node block = Node::block();
    for (const Key<T>& key : declared_->keys) {
      Node written = key.write(value);
      if (written.kind != Node::Kind::empty) block.put(key.info.name, std::move(written));
    }
    return block;
  }

  /// `more`, then these keys without `left_out`, and then `last`, for a type that extends `T`.
  template <class Derived>
  [[nodiscard]] Section<Derived> extended(const std::vector<std::string_view>& left_out,
                                          std::vector<Key<Derived>> more,
                                          const std::vector<Key<Derived>>& last = {}) const {
    for (const Key<T>& key : declared_->keys) {
      if (std::ranges::count(left_out, key.info.name) == 0) more.push_back({key.info, key.read, key.write});
    }
    more.insert(more.end(), last.begin(), last.end());
    return Section<Derived>(std::move(more));
  }

  [[nodiscard]] static std::string accepts() { return "a block of keys"; }
  [[nodiscard]] const std::vector<KeyInfo>& keys() const { return declared_->infos; }

 private:
  struct Declared {
    std::vector<Key<T>> keys;
    std::vector<KeyInfo> infos;
  };

  static std::shared_ptr<const Declared> declare(std::vector<Key<T>> keys) {
    std::vector<KeyInfo> infos(keys.size());
    std::ranges::transform(keys, infos.begin(), &Key<T>::info);
    return std::make_shared<const Declared>(Declared{std::move(keys), std::move(infos)});
  }

  // Shared, since the key of each enclosing block holds copies of this, which would multiply with depth.
  std::shared_ptr<const Declared> declared_;
};

/// Whether a value is a block that names a user's program or Python callable.
inline bool names_external_policy(const Node& node) {
  return node.is_block() && (node.find("command") != nullptr || node.find("callable") != nullptr);
}

/// A block, or just the value of its main keys.
template <class T>
struct Abbreviated {
  Section<T> block;
  std::vector<std::string> main;
  std::string short_form;

  [[nodiscard]] T read(const Node& node) const {
    if (node.is_block() && !names_external_policy(node)) return block.read(node);
    Node whole = Node::block(node.place);
    for (const std::string& name : main) whole.put(name, node);
    return block.read(whole);
  }
  [[nodiscard]] Node write(const T& value) const { return block.write(value); }
  [[nodiscard]] std::string accepts() const { return short_form + ", or a block of keys"; }
  [[nodiscard]] const std::vector<KeyInfo>& keys() const { return block.keys(); }
};

namespace detail {

template <class Codec, class Value>
Node write_value(const Codec& codec, const Value& value) {
  return codec.write(value);
}

template <class Codec, class Value>
Node write_value(const Codec& codec, const std::optional<Value>& value) {
  return value ? codec.write(*value) : Node();
}

template <class Codec>
std::vector<KeyInfo> nested_keys(const Codec& codec) {
  if constexpr (requires { codec.keys(); }) {
    return codec.keys();
  } else if constexpr (requires { codec.item; }) {
    return nested_keys(codec.item);
  } else {
    return {};
  }
}

}  // namespace detail

/// A key that may be left out.
template <class T, class Member, class Codec>
Key<T> key(std::string name, Member T::*member, const Codec& codec, std::string help) {
  const auto write = [=](const T& owner) { return detail::write_value(codec, owner.*member); };
  return {
      {std::move(name), codec.accepts(), std::move(help), false, write(T{}).text, detail::nested_keys(codec)},
      [=](const Node& node, T& owner) { owner.*member = codec.read(node); },
      write};
}

template <class T, class Member, class Codec>
Key<T> required_key(std::string name, Member T::*member, const Codec& codec, std::string help) {
  Key<T> declared = key(std::move(name), member, codec, std::move(help));
  declared.info.required = true;
  declared.info.fallback.clear();
  return declared;
}

/// A key that is replaced by what it refers to before the block is read, such as a catalogue name.
template <class T>
Key<T> shorthand_key(const char* name, const char* accepts, const char* help) {
  return {{.name = name, .accepts = accepts, .help = help},
          [](const Node& node, T&) { node.refuse("cannot be used here; spell the keys out"); },
          [](const T&) { return Node(); }};
}

}  // namespace rehearse
