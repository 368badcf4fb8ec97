#include "scenarios/importers/tables/table.hpp"

#include <boost/algorithm/string/replace.hpp>

#include <algorithm>
#include <stdexcept>

#include "scenarios/files/built_in.hpp"
#include "scenarios/files/yaml.hpp"

namespace rehearse {
namespace {

/// Puts a part's arguments in place of `<name>`.
void fill_in(Node& node, const Node& arguments) {
  for (const Node& argument : arguments.children) {
    for (std::string* text : {&node.name, &node.text})
      boost::replace_all(*text, "<" + argument.name + ">", argument.text);
  }
  for (Node& child : node.children) fill_in(child, arguments);
}

/// False if a part of it was not understood.
bool add_names(const Expression& formula, std::set<std::string>& names) {
  if (formula.kind == Expression::Kind::name) names.insert(formula.text);
  return formula.kind != Expression::Kind::other &&
         std::ranges::all_of(formula.operands,
                             [&](const Expression& operand) { return add_names(operand, names); });
}

}  // namespace

FormatTable::FormatTable(const std::string& name) : header(table_file(name)) { rules = rules_of(header); }

/// A default that is there already stays, so a table overrides those of its parts.
Node FormatTable::rules_of(const Node& file) {
  for (const std::string block : {"defaults", "guessed"}) {
    for (const Node& entry : file.find(block) != nullptr ? file.find(block)->children : std::vector<Node>()) {
      if (defaults.try_emplace(entry.name, entry).second) note_names(entry);
    }
  }
  Node all = file.find("rules") != nullptr ? *file.find("rules") : Node::list();
  write_out(all);
  return all;
}

void FormatTable::write_out(Node& all) {
  for (Node& rule : all.children) {
    for (Node& entry : rule.children) {
      if (entry.name == "use") {
        const Node call = entry.is_block() ? entry : Node::block();
        Node part = table_file("parts/" + (entry.is_block() ? entry.find("part") : &entry)->text);
        fill_in(part, part.find("takes") != nullptr ? overlay(*part.find("takes"), call) : call);
        entry = rules_of(part);
        entry.name = "then";
      } else if (entry.name == "then" || entry.name == "else") {
        write_out(entry);
      } else {
        note_names(entry);
      }
    }
  }
}

void FormatTable::note_names(const Node& value) {
  for (const std::string& formula : formulas_in(value.text)) {
    if (std::ranges::count(formula, '(') != std::ranges::count(formula, ')') ||
        !add_names(parsed_formula(formula), names))
      throw std::logic_error("a table has a formula that cannot be read: " + formula);
  }
  for (const Node& child : value.children) note_names(child);
}

Node table_file(const std::string& name) {
  const std::string path = "scenarios/importers/formats/" + name + ".yaml";
  const auto file = std::ranges::find(built_in_files(), path, &BuiltInFile::path);
  if (file == built_in_files().end()) throw std::logic_error("there is no table " + name);
  return parse_yaml(std::string(file->text), path);
}

std::vector<std::string> formulas_in(const std::string& text) {
  if (text.starts_with('=')) return {text.substr(1)};
  std::vector<std::string> formulas;
  for (std::size_t start = 0; (start = text.find('{', start)) != std::string::npos; ++start)
    formulas.push_back(text.substr(start + 1, text.find('}', start) - start - 1));
  return formulas;
}

const Expression& parsed_formula(const std::string& text) {
  thread_local std::map<std::string, Expression> parsed;
  const auto found = parsed.find(text);
  return found != parsed.end() ? found->second : parsed[text] = parse_expression(text, {});
}

}  // namespace rehearse
