#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/torchtitan/torchtitan.hpp"

namespace rehearse::torchtitan {
namespace {

std::string text_of(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* whole = node.as_integer()) return std::to_string(whole->get());
  if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
  const toml::array* list = node.as_array();
  if (list == nullptr) return "...";
  std::vector<std::string> items;
  for (const toml::node& item : *list) items.push_back(text_of(item));
  return fmt::format("{}", fmt::join(items, " "));
}

void flatten(const toml::table& table, const std::string& prefix, const std::string& file,
             SourceSettings& source) {
  for (const auto& [key, node] : table) {
    const std::string name = prefix + std::string(key.str());
    if (const toml::table* inner = node.as_table()) {
      flatten(*inner, name + ".", file, source);
    } else {
      const Place place{file, static_cast<int>(node.source().begin.line), name};
      source.put(name, {.value = Node::scalar(text_of(node), place)});
    }
  }
}

// toml++ limits the nesting of values but not of dotted keys, which could exhaust the stack.
void check_size(const std::string& text, const std::string& file) {
  constexpr int kMostDots = 2000;
  if (text.size() > kMegabyte || std::ranges::count(text, '.') > kMostDots)
    throw InputError({.file = file}, "this is too large for a job config; import only the config");
}

}  // namespace

bool is_config(const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::erase_if(line, [](char letter) { return letter == ' ' || letter == '\t'; });
    for (const std::string_view start : {"[model]", "[training]", "[parallelism]", "model.flavor="}) {
      if (line.starts_with(start)) return true;
    }
  }
  return false;
}

void refuse_other_forms(const std::string& text, const std::string& file) {
  const auto has = [&](std::string_view part) { return text.find(part) != std::string::npos; };
  const bool python = text.starts_with("from torchtitan") || has("\nfrom torchtitan");
  const bool command = has("torchtitan.train") || has("run_train.sh");
  if (python || (command && (has("--module") || has("MODULE=")))) {
    throw InputError(
        {.file = file},
        "torchtitan's Python configs are programs, and are not read; import the values as a TOML "
        "config of release 0.2, or write a scenario with training.framework: torchtitan");
  }
  if (command) {
    throw InputError({.file = file},
                     "this command only names torchtitan's config; import that TOML file, and give the "
                     "command's overrides with --set");
  }
}

SourceSettings read_config(const std::string& text, const std::string& file) {
  check_size(text, file);
  SourceSettings source;
  try {
    flatten(toml::parse(text), "", file, source);
  } catch (const toml::parse_error& error) {
    // The parser's own description may quote a value.
    throw InputError(
        {file, static_cast<int>(error.source().begin.line)},
        fmt::format("this is not TOML, from column {}; check the line's quotes, brackets and `=`, and "
                    "that its key is not repeated",
                    error.source().begin.column));
  }
  return source;
}

}  // namespace rehearse::torchtitan
