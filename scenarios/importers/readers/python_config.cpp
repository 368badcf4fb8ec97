#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/formula/evaluate.hpp"
#include "scenarios/importers/readers/readers.hpp"

namespace rehearse {
namespace {

/// A function's variables are branches of one tree of settings, under their names.
class PythonReader {
 public:
  PythonReader(const JobFile& file, SourceSettings& source)
      : file_(file.name), source_(source), statements_(parse_statements(file.text, {file.name, 1})) {
    for (const Statement& statement : statements_) {
      if (statement.head == "def" && statement.indent == 0)
        functions_[statement.expression.text] = &statement;
    }
  }

  [[nodiscard]] std::vector<std::string> functions() const {
    std::vector<std::string> names;
    for (const auto& [name, definition] : functions_) {
      if (!name.starts_with('_') && definition->expression.operands.empty()) names.push_back(name);
    }
    return names;
  }

  /// What the function returns is the branch `return`. Assignments in a condition or a loop are unknown.
  Leaves run(const Expression& call, const Leaves& outer) {
    constexpr int kMostCalls = 64;
    if (++calls_ > kMostCalls)
      throw InputError({file_, call.line},
                       "the functions call each other too often; import the config that torchtitan dumps");
    const Statement* statement = functions_.at(call.text);
    Leaves variables;
    bind(statement->expression, call, outer, variables);
    const int indent = statement == &statements_.back() ? 0 : statement[1].indent;
    while (++statement != statements_.data() + statements_.size() && statement->indent > 0) {
      const Expression& value = statement->expression;
      const std::string target = statement->head == "return" ? "return" : value.keyword;
      if (!target.empty())
        put(target, statement->indent > indent ? Expression{.line = value.line} : value, variables,
            variables);
      if (target.empty() && statement->head.empty() && value.kind != Expression::Kind::literal)
        source_.leave_out_part(fmt::format("a statement of {}", call.text), {file_, value.line},
                               "it is not run");
    }
    return variables;
  }

 private:
  void bind(const Expression& definition, const Expression& call, const Leaves& outer, Leaves& variables) {
    for (const Expression& parameter : definition.operands) {
      if (!parameter.keyword.empty()) put(parameter.keyword, parameter, outer, variables);
    }
    for (std::size_t at = 0; at < call.operands.size(); ++at) {
      const Expression& argument = call.operands[at];
      const Expression parameter = at < definition.operands.size() ? definition.operands[at] : Expression();
      put(!argument.keyword.empty()   ? argument.keyword
          : parameter.keyword.empty() ? parameter.text
                                      : parameter.keyword,
          argument, outer, variables);
    }
  }

  void put(const std::string& name, const Expression& value, const Leaves& known, Leaves& variables) {
    const Leaves branch = branch_of(value, known);
    erase_branch(name, variables);
    for (const auto& [rest, setting] : branch) variables[name + rest] = setting;
  }

  /// By the rest of their names: empty for the value itself, and `.x` for its argument `x`.
  Leaves branch_of(const Expression& value, const Leaves& known) {
    constexpr std::size_t kMostSettings = 250'000;  // Counting every copy.
    const bool is_call = value.kind == Expression::Kind::call;
    Leaves branch = is_call && functions_.contains(value.text) ? below("return", run(value, known))
                    : is_call                                  ? Leaves()
                                                               : below(value.text, known);
    if (value.kind == Expression::Kind::literal || branch.empty())
      branch = {{"", setting_of(text_of(value, known), {file_, value.line})}};
    if (is_call && branch.begin()->second.value.text == value.text) {
      for (const Expression& argument : value.operands)
        put("." + (argument.keyword.empty() ? std::to_string(&argument - value.operands.data())
                                            : argument.keyword),
            argument, known, branch);
    }
    settings_ += branch.size();
    if (settings_ > kMostSettings)
      throw InputError({file_, value.line}, "this config is too large; import the one that torchtitan dumps");
    return branch;
  }

  static Leaves below(const std::string& name, const Leaves& leaves) {
    Leaves branch;
    for (auto leaf = leaves.lower_bound(name); leaf != leaves.lower_bound(name + "/"); ++leaf)
      branch[leaf->first.substr(name.size())] = leaf->second;
    return branch;
  }

  /// A list or a call is its name, unless it can be worked out.
  static std::string text_of(const Expression& value, const Leaves& known) try {
    const bool makes_object = value.kind == Expression::Kind::call && matches_any(value.text, "*[A-Z._]*");
    if (makes_object ||
        (value.text == "[]" && !std::ranges::all_of(value.operands, [](const Expression& item) {
           return item.kind == Expression::Kind::literal;
         })))
      return value.text;
    const Node result = evaluate(value, [&](const Expression& name) {
      const auto found = known.find(name.text);
      if (name.kind != Expression::Kind::name || found == known.end() || !found->second.doubt.empty())
        refuse("", "");
      return found->second.value;
    });
    std::string items;
    for (const Node& item : result.children) items += item.text + ",";
    return result.is_list() ? "[" + items + "]" : result.text;
  } catch (const std::exception&) {
    return shell::unknown(fmt::format("the Python on line {}", value.line));
  }

  std::string file_;
  SourceSettings& source_;
  std::vector<Statement> statements_;
  std::map<std::string, const Statement*> functions_;
  int calls_ = 0;
  std::size_t settings_ = 0;
};

}  // namespace

void read_python_config(const JobFile& file, const std::string& function, SourceSettings& source) {
  PythonReader reader(file, source);
  const std::vector<std::string> names = reader.functions();
  if (names.empty() ||
      (std::ranges::count(names, function) == 0 && (!function.empty() || names.size() > 1))) {
    throw InputError({file.name}, names.empty() ? "no function here returns a config; import the one that "
                                                  "torchtitan dumps with --debug.save_config_file"
                                                : "name one of its configs by adding `-- --config NAME`; " +
                                                      suggest(function, names));
  }
  for (auto [name, setting] : reader.run({.text = function.empty() ? names.front() : function}, {})) {
    if (!name.starts_with("return.")) continue;
    setting.value.place.key = name.substr(name.find('.') + 1);
    source.leaves.try_emplace(setting.value.place.key, setting);
  }
  // The model is the one whose `model_registry` the file imports, or else that of its folder.
  constexpr std::string_view kModels = "from torchtitan.models.";
  const std::size_t start = file.text.rfind('\n', file.text.find(" import model_registry")) + 1;
  const std::string line = file.text.substr(start, file.text.find('\n', start) - start);
  if (line.starts_with(kModels))
    return source.observe(
        "launch.python",
        line.substr(kModels.size(), line.find_first_of(". ", kModels.size()) - kModels.size()));
  source.observe("launch.python", name_of_file(std::filesystem::absolute(file.name).parent_path().string()));
}

}  // namespace rehearse
