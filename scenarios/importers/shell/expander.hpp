#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "scenarios/importers/shell/unknown.hpp"
#include "sim/values/errors.hpp"

namespace rehearse::shell {

/// Holds a script's variables, and turns words as written into the words that a program would get.
class Expander {
 public:
  explicit Expander(std::string file) : place{.file = std::move(file)} {}

  /// Splits at blanks outside quotes.
  Words words(std::string_view written);

  /// Does not split, as on the right of an assignment.
  std::string text(std::string_view written);

  /// The body of a here-document, in which quotes are plain letters.
  std::string document(std::string_view written);

  /// For conditions: takes a variable that the script does not set as empty, and adds it to `assumed_empty`.
  std::string tested_text(std::string_view written);

  /// The value of `$((...))`.
  std::string arithmetic(std::string_view written);

  /// After a file or a command's output that cannot be read: it may have set any variable, so the plain
  /// values so far and the defaults to come are unknown.
  void doubt_defaults(const std::string& unread);

  /// Refuses the script once it has caused too much work in all.
  void spend(std::size_t bytes);

  Place place;                             ///< Of what is being expanded.
  std::map<std::string, Words> variables;  ///< A plain variable is an array of one.
  std::set<std::string> assumed_empty;
  std::set<std::string> looked_up;
  std::function<std::string(const std::string& commands)> output_of;  ///< For `$(...)`.

 private:
  struct Output;

  void expand(std::string_view written, bool quoted, Output& output);
  std::size_t substitute(std::string_view written, bool quoted, Output& output);
  void parameter(std::string_view inside, bool quoted, Output& output);
  void value_or_default(const std::string& name, const Words& value, std::string_view rest, bool colon,
                        bool quoted, Output& output);
  std::string edited(const std::string& value, std::string_view operation);
  Words look_up(const std::string& name, std::string_view index);
  std::string doubted_default(const std::string& name, std::string_view operation);
  [[nodiscard]] std::string doubt_on(const std::string& name) const;

  std::string unread_;
  std::size_t spent_ = 0;
  int depth_ = 0;
  bool testing_ = false;
};

}  // namespace rehearse::shell
