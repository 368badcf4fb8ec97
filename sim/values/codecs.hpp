#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "sim/values/node.hpp"
#include "sim/values/quantity_text.hpp"

// The types that a key can have. Each reads and writes a value, and says in words what it accepts.
namespace rehearse::codec {

[[noreturn]] void refuse_value(const Node& node, const std::string& accepted);

struct Count {
  int least = 1;
  int most = 1 << 30;

  [[nodiscard]] int read(const Node& node) const;
  [[nodiscard]] static Node write(int value);
  [[nodiscard]] std::string accepts() const;
};

struct Number {
  double least = 0;
  double most = 1;

  [[nodiscard]] double read(const Node& node) const;
  [[nodiscard]] static Node write(double value);
  [[nodiscard]] std::string accepts() const;
};

struct Flag {
  [[nodiscard]] static bool read(const Node& node);
  [[nodiscard]] static Node write(bool value);
  [[nodiscard]] static std::string accepts() { return "true or false"; }
};

struct Text {
  std::string noun = "a name";

  [[nodiscard]] std::string read(const Node& node) const;
  [[nodiscard]] static Node write(const std::string& value) { return Node::scalar(value); }
  [[nodiscard]] std::string accepts() const { return noun; }
};

double read_amount(const Node& node, const Dimension& dimension);
std::string amount_accepts(const Dimension& dimension);

/// A positive quantity with its unit.
template <class Q>
struct Amount {
  [[nodiscard]] static Q read(const Node& node) { return Q(read_amount(node, dimension_of(Q()))); }
  [[nodiscard]] static Node write(Q value) {
    return Node::scalar(exact_text(value.value(), dimension_of(Q())));
  }
  [[nodiscard]] static std::string accepts() { return amount_accepts(dimension_of(Q())); }
};

/// A time that may also be none at all.
struct TimeOrZero : Amount<Seconds> {
  [[nodiscard]] static Seconds read(const Node& node);
};

/// A value that is read later, once more is known.
struct Verbatim {
  std::string what;

  [[nodiscard]] static Node read(const Node& node) { return node; }
  [[nodiscard]] static Node write(const Node& node) { return node; }
  [[nodiscard]] std::string accepts() const { return what; }
};

/// One of a few words.
struct Word {
  std::vector<std::string> words;

  [[nodiscard]] std::size_t index(const Node& node) const;
  [[nodiscard]] std::string read(const Node& node) const { return words[index(node)]; }
  [[nodiscard]] static Node write(const std::string& value) { return Node::scalar(value); }
  [[nodiscard]] std::string accepts() const;
};

/// An enumerator, spelled as `names_of(Enum)` lists them.
template <class Enum>
struct Choice {
  Word spelling{{names_of(Enum{}).begin(), names_of(Enum{}).end()}};

  [[nodiscard]] Enum read(const Node& node) const { return static_cast<Enum>(spelling.index(node)); }
  [[nodiscard]] Node write(Enum value) const {
    return Node::scalar(spelling.words[static_cast<std::size_t>(value)]);
  }
  [[nodiscard]] std::string accepts() const { return spelling.accepts(); }
};

template <class Item>
struct ListOf {
  using Values = std::vector<decltype(std::declval<Item>().read(Node()))>;
  Item item;

  [[nodiscard]] Values read(const Node& node) const {
    if (!node.is_list() || node.children.empty()) refuse_value(node, accepts());
    Values values;
    for (const Node& child : node.children) values.push_back(item.read(child));
    return values;
  }
  [[nodiscard]] Node write(const Values& values) const {
    if (values.empty()) return {};
    Node list = Node::list();
    for (const auto& value : values) list.children.push_back(item.write(value));
    return list;
  }
  [[nodiscard]] std::string accepts() const { return "a list of one or more, each " + item.accepts(); }
};

template <class Item>
ListOf(Item) -> ListOf<Item>;

}  // namespace rehearse::codec
