#include "scenarios/importers/source_settings.hpp"

#include <boost/algorithm/string/predicate.hpp>
#include <fmt/format.h>
#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <sstream>
#include <utility>

#include "sim/codecs.hpp"

namespace rehearse {
namespace {

std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words;
  std::istringstream stream{std::string(text)};
  for (std::string word; stream >> word;) words.push_back(word);
  return words;
}

bool matches(const std::string& name, const std::vector<std::string>& patterns) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return fnmatch(pattern.c_str(), name.c_str(), 0) == 0; });
}

bool is_unset(const std::string& value) { return value == "None" || value == "[]" || value.empty(); }

bool is_default(const std::string& value, const std::string& usual) {
  const std::optional<double> number = parse_number(value);
  if (is_unset(value)) return true;
  if (usual.empty()) return boost::iequals(value, "false") || number == 0.0;
  return boost::iequals(value, usual) || (number && number == parse_number(usual));
}

}  // namespace

bool matches_any(const std::string& name, std::string_view patterns) {
  return matches(name, words_of(patterns));
}

void SourceSettings::alias(const std::string& from, const std::string& to) {
  if (!has(from)) return;
  if (!has(to) || peek(to) == "None") settings_[to] = settings_.at(from);
  settings_.erase(from);
}

bool SourceSettings::has_block(const std::string& name) const {
  const auto first = settings_.lower_bound(name + ".");
  return first != settings_.end() && first->first.starts_with(name + ".");
}

Place SourceSettings::place_of(const std::string& name) const {
  return has(name) ? settings_.at(name).value.place : Place();
}

const Node* SourceSettings::find(const std::string& name, std::string_view key) {
  if (!has(name)) return nullptr;
  Setting& setting = settings_.at(name);
  setting.read = true;
  if (!setting.doubt.empty()) {
    setting.value.refuse(
        fmt::format("depends on {}, which the file does not settle; write the value in the file{}",
                    setting.doubt, key.empty() ? "" : fmt::format(", or add --set {}=VALUE", key)));
  }
  return setting.value.text == "None" ? nullptr : &setting.value;
}

std::optional<int> SourceSettings::count(const std::string& name, int least) {
  constexpr int kMost = 1 << 26;
  const Node* value = find(name);
  if (value == nullptr) return std::nullopt;
  if (settings_.at(name).bare) value->refuse("has no value; add a whole number");
  return codec::Count{least, kMost}.read(*value);
}

std::optional<double> SourceSettings::number(const std::string& name) {
  constexpr double kMost = 1e15;
  const Node* value = find(name);
  return value != nullptr ? std::optional(codec::Number{-kMost, kMost}.read(*value)) : std::nullopt;
}

bool SourceSettings::flag(const std::string& name, bool fallback) {
  const Node* value = find(name);
  return value != nullptr ? codec::Flag::read(*value) : fallback;
}

std::string SourceSettings::text(const std::string& name, const std::string& fallback) {
  const Node* value = find(name);
  return value != nullptr ? value->text : fallback;
}

std::string SourceSettings::peek(const std::string& name) const {
  return has(name) && settings_.at(name).doubt.empty() ? settings_.at(name).value.text : "";
}

void SourceSettings::skip(std::string_view patterns) {
  const std::vector<std::string> words = words_of(patterns);
  for (auto& [name, setting] : settings_) setting.read = setting.read || matches(name, words);
}

void SourceSettings::skip_unset() {
  for (auto& [name, setting] : settings_) setting.read = setting.read || is_unset(setting.value.text);
}

void SourceSettings::leave_out(const std::string& name, std::string_view reason) {
  constexpr std::size_t kLongestName = 120;
  constexpr std::size_t kLongestValue = 80;
  if (!has(name)) return;
  Setting& setting = settings_.at(name);
  setting.read = true;
  const Node& value = setting.value;
  const std::string shown =
      setting.bare || !setting.doubt.empty() ? "" : " " + value.text.substr(0, kLongestValue);
  const bool elsewhere = !main_file.empty() && value.place.file != main_file;
  const std::string file =
      elsewhere ? std::filesystem::path(value.place.file).filename().string() + ", " : "";
  unused.push_back(fmt::format("{}{} ({}line {}): {}.", value.place.key.substr(0, kLongestName), shown, file,
                               value.place.line, reason));
}

void SourceSettings::leave_out(std::span<const Unmodelled> table) {
  for (const Unmodelled& row : table) {
    for (const std::string& entry : words_of(row.settings)) {
      const std::string name = entry.substr(0, entry.find('='));
      if (!has(name) || std::exchange(settings_.at(name).read, true)) continue;
      const Setting& setting = settings_.at(name);
      const std::string usual = entry.substr(std::min(name.size() + 1, entry.size()));
      if (!setting.doubt.empty() || !is_default(setting.value.text, usual)) leave_out(name, row.reason);
    }
  }
}

void SourceSettings::leave_out_unread(std::string_view reason, std::string_view patterns) {
  for (const auto& [name, setting] : settings_) {
    if (!setting.read && matches_any(name, patterns)) leave_out(name, reason);
  }
}

}  // namespace rehearse
