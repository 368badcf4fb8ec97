#pragma once

#include <functional>
#include <optional>

#include "scenarios/importers/formula/expression.hpp"
#include "sim/values/node.hpp"

// A value is a `Node`: empty for `None`, a scalar or a list. A result keeps the place of what it came from.
namespace rehearse {

/// Gives the value of a name, or of a call of a function that `evaluate` does not know.
using LookUp = std::function<Node(const Expression&)>;

/// Knows the operators, `first`, `min`, `max`, `round` and `divide_up`. Arithmetic on `None` gives `None`.
Node evaluate(const Expression& expression, const LookUp& look_up);

/// The value of `items`, `like`, `capture`, `len`, `is_number` or `replace`; empty for any other call. They
/// are only for tables.
std::optional<Node> call_on_text(const Expression& call, const LookUp& look_up);

inline bool is_none(const Node& value) { return value.kind == Node::Kind::empty; }

/// `None`, false and 0 do not. Any other word than true is refused.
bool holds(const Node& value);

/// Whether it, or an item of it, matches one of the patterns, which are in lower case.
bool is_like(const Node& value, std::string_view patterns);

/// Numbers by their value, and words whatever their case.
bool are_equal(const Node& a, const Node& b);

double number_of(const Node& value);
Node number_node(double number, Place place = {});
Node flag_node(bool flag, Place place = {});

}  // namespace rehearse
