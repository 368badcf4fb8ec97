#pragma once

#include <map>
#include <set>

#include "scenarios/importers/formula/expression.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// A format's table from `formats/`, with its parts written out. docs/formats.md has the notation.
struct FormatTable {
  explicit FormatTable(const std::string& name);

  Node header;  ///< The file itself.
  Node rules;
  std::map<std::string, Node> defaults;
  std::set<std::string> names;  ///< That its formulas have.

 private:
  Node rules_of(const Node& file);
  void write_out(Node& all);
  void note_names(const Node& value);
};

/// A file of `formats/`, without its ending.
Node table_file(const std::string& name);

/// The formulas of a value: all that follows `=`, or else those between braces.
std::vector<std::string> formulas_in(const std::string& text);

/// Each is parsed once.
const Expression& parsed_formula(const std::string& text);

}  // namespace rehearse
