#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "sim/values/errors.hpp"

// The part of Python's syntax that the formulas of a format's table and torchtitan's configs are written in.
namespace rehearse {

struct Expression {
  /// An operator is a call of its symbol, a list one of `[]`, and `a if b else c` one of `if` with b, a and
  /// c. `other` is syntax that is not read, such as a lambda.
  enum class Kind : std::uint8_t { literal, name, call, other };

  Kind kind = Kind::other;
  std::string text;
  std::vector<Expression> operands;
  std::string keyword;  ///< The name before its `=`, as an argument or a statement.
  int line = 0;
};

struct Statement {
  int indent = 0;
  std::string head;  ///< `def`, `return`, `if` or another keyword that starts it.
  Expression expression;
};

/// Refuses only quotes that are never closed, and nesting beyond a limit.
std::vector<Statement> parse_statements(std::string_view text, const Place& start);
Expression parse_expression(std::string_view text, const Place& start);

}  // namespace rehearse
