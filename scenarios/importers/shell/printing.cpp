#include "scenarios/importers/shell/printing.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "scenarios/files/patterns.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/job_files.hpp"
#include "scenarios/importers/shell/arithmetic.hpp"

namespace rehearse::shell {
namespace {

using Printed = std::optional<std::string>;

std::string as_lines(const Words& lines) {
  return lines.empty() ? "" : fmt::format("{}\n", fmt::join(lines, "\n"));
}

Printed of_printf(const Words& arguments) {
  std::string text = arguments[0];
  std::size_t next = 1;
  for (std::size_t at = 0; (at = text.find_first_of("%\\", at)) != std::string::npos;) {
    const std::string code = text.substr(at, 2);
    if (code != "\\n" && (!matches_any(code, "%[sd]") || next == arguments.size())) return std::nullopt;
    const std::string value = code == "\\n" ? "\n" : arguments[next++];
    text.replace(at, 2, value);
    at += value.size();
  }
  return next == arguments.size() ? Printed(text) : std::nullopt;
}

Printed of_seq(const Words& arguments) {
  constexpr std::size_t kMost = 1000;
  const auto first = arguments.size() > 1 ? whole_number(arguments[0]) : 1;
  const auto step = arguments.size() > 2 ? whole_number(arguments[1]) : 1;
  const auto last = whole_number(arguments.back());
  if (!first || !last || step <= 0 || std::max({*first, *step, *last}) > INT32_MAX) return std::nullopt;
  Words numbers;
  for (std::int64_t number = *first; number <= *last && numbers.size() <= kMost; number += *step)
    numbers.push_back(std::to_string(number));
  return numbers.size() <= kMost ? Printed(as_lines(numbers)) : std::nullopt;
}

Printed of_calculator(const std::string& formula) {
  const std::optional<std::int64_t> number =
      calculate(formula, [](const std::string& /*name*/) { return ""; });
  return number ? Printed(fmt::format("{}\n", *number)) : std::nullopt;
}

/// One `s/word/other/`, as fills in a template.
Printed of_sed(const std::string& script, const std::string& input) {
  Words parts;
  boost::split(parts, script, [](char letter) { return letter == '/'; });
  const bool is_plain =
      parts.size() == 4 && parts[0] == "s" && !parts[1].empty() && name_length(parts[1]) == parts[1].size() &&
      parts[2].find_first_of("&\\") == std::string::npos && input.size() * parts[2].size() < kMegabyte * 16;
  return is_plain ? Printed(boost::replace_all_copy(input, parts[1], parts[2])) : std::nullopt;
}

Printed of_filter(const Words& command, const std::string& input) {
  const std::string whole = fmt::format("{}", fmt::join(command, " "));
  if (command[0] == "tee" || whole == "cat") return input;
  if (command[0] == "sed" && command.size() == 2) return of_sed(command[1], input);
  if (!unknown_in(input).empty()) return std::nullopt;
  Words lines;
  boost::split(lines, boost::trim_right_copy(input), [](char letter) { return letter == '\n'; });
  if (whole == "bc") return of_calculator(input);
  if (whole == "wc -l") return fmt::format("{}\n", std::ranges::count(input, '\n'));
  if (whole == "sort" || whole == "sort -u") std::ranges::sort(lines);
  if (whole == "uniq" || whole == "sort -u") lines.erase(std::ranges::unique(lines).begin(), lines.end());
  if (whole == "grep -v ^#" || whole == "xargs")
    std::erase_if(lines, [](const std::string& line) { return line.starts_with('#'); });
  if (whole == "xargs") return fmt::format("{}\n", fmt::join(lines, " "));
  if (whole.starts_with("awk -F , ") || whole.starts_with("awk -F, "))
    return whole.ends_with("{print NF}") ? Printed(std::to_string(std::ranges::count(input, ',') + 1))
                                         : std::nullopt;
  return std::set<std::string>{"sort", "sort -u", "uniq", "grep -v ^#"}.contains(whole)
             ? Printed(as_lines(lines))
             : std::nullopt;
}

std::string folder_above(const std::string& path) {
  if (path == kOwnFolder || path.ends_with("..")) return path + "/..";
  return path.find('/') == std::string::npos ? "." : path.substr(0, path.rfind('/'));
}

}  // namespace

std::optional<std::string> printed_by(const Words& command, const std::string& folder,
                                      const std::string& input) {
  const std::string& name = command[0];
  if (name == "pwd") return folder + "\n";
  Words arguments(command.begin() + 1, command.end());
  while (!arguments.empty() && matches_any(arguments[0], "-- -[nefsP]")) arguments.erase(arguments.begin());
  const std::string joined = fmt::format("{}", fmt::join(arguments, " "));
  if (name == "echo") return joined + (command.size() > 1 && command[1] == "-n" ? "" : "\n");
  if (arguments.empty()) return of_filter(command, input);
  if (name == "printf") return of_printf(arguments);
  if (name == "seq") return of_seq(arguments);
  if (name == "expr") return of_calculator(joined);
  const std::string path = boost::trim_right_copy_if(arguments[0], [](char letter) { return letter == '/'; });
  if (name == "realpath" || name == "readlink") return path_from(folder, path) + "\n";
  if (name == "dirname" && (unknown_in(path).empty() || known_end(path).find('/') != std::string::npos))
    return folder_above(path) + "\n";
  if (name != "basename") return of_filter(command, input);
  const std::string last = name_of_file(path);
  return last.substr(
             0,
             last.size() - (arguments.size() > 1 && last.ends_with(arguments[1]) ? arguments[1].size() : 0)) +
         "\n";
}

std::string path_from(const std::string& folder, const std::string& path) {
  return path.starts_with('/') || path.starts_with('~') || known_start(path).empty() ? path
                                                                                     : folder + "/" + path;
}

}  // namespace rehearse::shell
