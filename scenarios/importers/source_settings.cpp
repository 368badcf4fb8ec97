#include "scenarios/importers/source_settings.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

bool is_unset(const std::string& value) { return value == "None" || value == "[]" || value.empty(); }

bool is_default(const std::string& value, const std::string& usual) {
  const std::optional<double> number = parse_number(value);
  if (is_unset(value)) return true;
  if (usual.empty()) return boost::iequals(value, "false") || number == 0.0;
  return boost::iequals(value, usual) || (number && number == parse_number(usual));
}

/// A value may be glued to a name by any other letter, as in `--token:abc`.
std::string bare_name(const std::string& written) {
  constexpr std::size_t kLongestName = 120;
  const auto end = std::ranges::find_if_not(written, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
  });
  return std::string(written.begin(), end).substr(0, kLongestName);
}

/// Whether it is made of words, as `NCCL_P2P_LEVEL`, `fp8-e4m3` and `useFlash` are, and random keys are not.
bool is_made_of_words(const std::string& name) {
  std::vector<std::string> words;
  boost::split(words, name, [](char letter) { return letter == '_' || letter == '-'; });
  const auto is_word = [](const std::string& word) {
    return word.size() <= 24 && !matches_any(word, "*[0-9]*[a-zA-Z]*[0-9]*[a-zA-Z]*[0-9]*");
  };
  const bool mixed_case = matches_any(name, "*[A-Z]*") && matches_any(name, "*[a-z]*");
  return std::ranges::all_of(words, is_word) &&
         !(mixed_case && matches_any(name, "*[A-Z][A-Z]*[0-9]* *[0-9]*[A-Z][A-Z]*")) &&
         !matches_any(name, "---* --[A-Z][A-Z]*[0-9]*");
}

/// A value can stand where a name should: as a key of a dictionary, or with dashes before it.
std::string shown_name(const std::string& written) {
  std::vector<std::string> parts;
  boost::split(parts, bare_name(written), [](char letter) { return letter == '.'; });
  std::ranges::replace_if(parts, std::not_fn(is_made_of_words), "*");
  return boost::join(parts, ".");
}

}  // namespace

std::string last_name_in(std::string_view path) {
  path = path.substr(0, path.find_first_of("?#"));
  path = path.substr(0, path.find_last_not_of('/') + 1);
  return bare_name(std::string(path.substr(path.find_last_of("/@") + 1)));
}

void SourceSettings::alias(const std::string& from, const std::string& to) {
  if (!has(from)) return;
  if (has(to) && peek(to) != "None") return drop(from);
  drop(to);
  settings_[to] = settings_.at(from);
  settings_.erase(from);
}

void SourceSettings::drop(const std::string& name) {
  const auto dropped = settings_.extract(name);
  if (dropped && !dropped.mapped().read) skip_part(dropped.mapped().value.place.key);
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
    if (key.empty()) key = setting.key;
    setting.value.refuse(
        fmt::format("depends on {}, which the file does not settle; write the value in the file{}",
                    setting.doubt, key.empty() ? "" : fmt::format(", or add --set {}=VALUE", key)));
  }
  if (setting.stray_words) setting.value.refuse("is followed by more words than it takes; remove the others");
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
  if (value == nullptr) return fallback;
  try {
    return codec::Flag::read(*value);
  } catch (const InputError&) {
    if (!value->place.key.starts_with("--")) throw;
    value->refuse("takes no value; remove the word after it");  // That word is not the flag's to show.
  }
}

std::string SourceSettings::text(const std::string& name, const std::string& fallback) {
  const Node* value = find(name);
  return value != nullptr ? value->text : fallback;
}

std::string SourceSettings::peek(const std::string& name) const {
  return has(name) && settings_.at(name).doubt.empty() ? settings_.at(name).value.text : "";
}

void SourceSettings::skip(std::string_view patterns) {
  const std::vector<std::string> words = blank_separated(patterns);
  for (auto& [name, setting] : settings_) setting.skipped = setting.skipped || matches_any(name, words);
}

void SourceSettings::skip_unset() {
  for (auto& [name, setting] : settings_) setting.skipped = setting.skipped || is_unset(setting.value.text);
}

void SourceSettings::leave_out(const std::string& name, std::string_view reason) {
  if (!has(name)) return;
  Setting& setting = settings_.at(name);
  setting.read = true;
  leave_out_part(shown_name(setting.value.place.key), setting.value.place, reason);
}

void SourceSettings::leave_out_part(const std::string& name, const Place& place, std::string_view reason) {
  const bool elsewhere = !main_file.empty() && place.file != main_file;
  const std::string file = elsewhere ? std::filesystem::path(place.file).filename().string() + ", " : "";
  unused.push_back(fmt::format("{} ({}line {}): {}.", name, file, place.line, reason));
  unused_names.push_back(name);
}

void SourceSettings::leave_out(std::span<const Unmodelled> table) {
  for (const Unmodelled& row : table) {
    for (const std::string& entry : blank_separated(row.settings)) {
      const std::string name = entry.substr(0, entry.find('='));
      if (!has(name)) continue;
      Setting& setting = settings_.at(name);
      if (setting.read || std::exchange(setting.skipped, true)) continue;
      const std::string usual = entry.substr(std::min(name.size() + 1, entry.size()));
      if (!setting.doubt.empty() || !is_default(setting.value.text, usual)) leave_out(name, row.reason);
    }
  }
}

void SourceSettings::leave_out_unread(std::string_view reason, std::string_view patterns) {
  for (const auto& [name, setting] : settings_) {
    if (!setting.read && !setting.skipped && matches_any(name, patterns)) leave_out(name, reason);
  }
}

void SourceSettings::skip_part(const std::string& name) { skipped_parts_.insert(shown_name(name)); }

std::vector<std::string> SourceSettings::others() const {
  std::set<std::string> names = skipped_parts_;
  for (const auto& [name, setting] : settings_) {
    if (!setting.read) names.insert(shown_name(setting.value.place.key));
  }
  names.erase("");
  return {names.begin(), names.end()};
}

}  // namespace rehearse
