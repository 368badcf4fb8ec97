#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "sim/values/errors.hpp"

namespace rehearse::shell {

using Words = std::vector<std::string>;

/// Stands in a word for what only running the script would tell. It is an error only if that word matters.
/// Messages show the cause, so it may name variables and lines, but never quotes the script.
std::string unknown(std::string cause);

/// The cause of a word's first unknown part, such as `$TP`; empty if all of it is known.
std::string unknown_in(std::string_view word);

/// The word up to its first unknown part.
std::string known_start(std::string_view word);

/// The word after its last unknown part.
std::string known_end(std::string_view word);

/// Puts an `unknown` at the end of each word, and keeps the blanks as they are.
std::string doubted(const std::string& value, const std::string& doubt);

/// Holds a script's variables, and turns words as written into the words that a program would get.
class Expander {
 public:
  explicit Expander(std::string file) : place{.file = std::move(file)} {}

  /// Splits at blanks outside quotes.
  Words words(std::string_view written);

  /// Does not split, as on the right of an assignment.
  std::string text(std::string_view written);

  /// For conditions: takes a variable that the script does not set as empty, and adds it to `assumed_empty`.
  std::string tested_text(std::string_view written);

  /// After a file or a command's output that cannot be read: it may have set any variable, so the plain
  /// values so far and the defaults to come are unknown.
  void doubt_defaults(const std::string& unread);

  /// Refuses the script once it has caused too much work in all.
  void spend(std::size_t bytes);

  Place place;                             ///< Of what is being expanded.
  std::map<std::string, Words> variables;  ///< A plain variable is an array of one.
  std::set<std::string> assumed_empty;
  std::set<std::string> looked_up;

 private:
  struct Output;

  void expand(std::string_view written, bool quoted, Output& output);
  std::size_t substitute(std::string_view written, bool quoted, Output& output);
  void parameter(std::string_view inside, bool quoted, Output& output);
  Words look_up(const std::string& name, std::string_view index);
  std::string arithmetic(std::string_view written);
  std::string doubted_default(const std::string& name, std::string_view operation);
  std::string output_of(std::string_view commands);
  [[nodiscard]] std::string doubt_on(const std::string& name) const;

  std::string unread_;
  std::size_t spent_ = 0;
  int depth_ = 0;
  bool testing_ = false;
};

}  // namespace rehearse::shell
