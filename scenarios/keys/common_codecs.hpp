#pragma once

#include <fmt/format.h>

#include "models/spread.hpp"
#include "sim/values/keys.hpp"

// Types of key that RL and serving both have.
namespace rehearse::codec {

inline constexpr int kMostTokens = 1 << 24;
inline constexpr Number kTokens{1, kMostTokens};

/// A block, or a list of them.
template <class T>
struct OneOrList {
  Section<T> item;
  std::string_view items;

  [[nodiscard]] std::vector<T> read(const Node& node) const {
    constexpr std::size_t kMost = 64;
    if (node.is_list() && node.children.size() > kMost)
      refuse_value(node, fmt::format("at most {} {}", kMost, items));
    return node.is_list() ? ListOf{item}.read(node) : std::vector{item.read(node)};
  }
  [[nodiscard]] Node write(const std::vector<T>& values) const {
    return values.size() == 1 ? item.write(values.front()) : ListOf{item}.write(values);
  }
  [[nodiscard]] static std::string accepts() { return "a block of keys, or a list of them"; }
};

// clang-format off
template <class Value, class Codec>
Abbreviated<Spread<Value>> spread_of(const Codec& codec, std::string short_form) {
  using S = Spread<Value>;
  return {Section<S>({
    required_key("mean", &S::mean, codec, "The mean, after the cut at `cap`."),
    key("sigma", &S::sigma, Number{0, 4}, "Standard deviation of the logarithm, of a log-normal distribution."),
    key("cap", &S::cap, codec, "The largest value."),
  }), {"mean"}, std::move(short_form)};
}

inline auto counts(Number range) { return spread_of<double>(range, "a number"); }
inline auto times() { return spread_of<Seconds>(TimeOrZero{}, "a time"); }
// clang-format on

}  // namespace rehearse::codec
