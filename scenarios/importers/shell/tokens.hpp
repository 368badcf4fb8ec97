#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "sim/values/errors.hpp"

namespace rehearse::shell {

/// A word with its quotes still on, or an operator. The end of a line is the operator `;`.
struct Token {
  std::string text;
  int line = 0;
  bool is_operator = false;
  bool is_array = false;  ///< `NAME=(...)`, whose words are `items`.
  std::vector<Token> items;
  std::string arrow;  ///< Of a redirection, whose file, or the body of whose here-document, is `text`.

  [[nodiscard]] bool is(std::string_view symbol) const { return is_operator && text == symbol; }
};

/// Leaves out comments. A here-document that is not to be expanded has the arrow `<<'`, and `((...))` is one
/// word.
std::vector<Token> tokenize(std::string_view text, const Place& start);

/// Where the escape, quotation or substitution that starts at `at` ends; `at + 1` for any other letter, and
/// `npos` if it is never closed.
std::size_t end_of_part(std::string_view text, std::size_t at, int depth = 0);

}  // namespace rehearse::shell
