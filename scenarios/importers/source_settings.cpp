#include "scenarios/importers/source_settings.hpp"

#include <boost/algorithm/string/join.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <utility>

#include "scenarios/importers/formula/evaluate.hpp"
#include "scenarios/importers/shell/unknown.hpp"

namespace rehearse {
namespace {

bool is_default(const Node& value, const std::string& usual) {
  if (value.text.empty() || value.text == "[]") return true;
  return usual.empty() ? is_like(value, "false 0 0.0 no none") : are_equal(value, Node::scalar(usual));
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

Setting setting_of(std::string text, Place place) {
  // The last folders name a model or a file, wherever `$HOME` is.
  if (const std::string end = shell::known_end(text); end != text && matches_any(end, "*/?*"))
    text = "..." + end;
  const bool none = text.empty() || text == "None" || text == "???" || boost::iequals(text, "null");
  const std::string doubt = shell::unknown_in(text);
  return {none ? Node{.place = std::move(place)} : Node::scalar(std::move(text), std::move(place)), doubt};
}

// `/` is the letter after `.`.
void erase_branch(const std::string& name, Leaves& leaves) {
  leaves.erase(name);
  leaves.erase(leaves.lower_bound(name + "."), leaves.lower_bound(name + "/"));
}

std::string SourceSettings::peek(const std::string& name) const {
  const auto found = leaves.find(name);
  return found != leaves.end() && found->second.doubt.empty() ? found->second.value.text : "";
}

bool SourceSettings::has(std::string_view patterns, bool or_none) const {
  for (const std::string& pattern : blank_separated(patterns)) {
    const std::string start = pattern.substr(0, pattern.find_first_of("*?["));
    for (auto leaf = leaves.lower_bound(start); leaf != leaves.end() && leaf->first.starts_with(start);
         ++leaf) {
      if ((or_none || !is_none(leaf->second.value)) && matches_any(leaf->first, std::vector{pattern}))
        return true;
    }
  }
  return false;
}

void SourceSettings::rename(const std::string& from, const std::string& to) {
  const std::string start = from.substr(0, from.find('*'));
  std::vector<Leaves::node_type> moved;
  for (auto leaf = leaves.lower_bound(start);
       leaf != leaves.end() && (start == from ? leaf->first == from : leaf->first.starts_with(start));)
    moved.push_back(leaves.extract(leaf++));
  for (const Leaves::node_type& leaf : moved) {
    const auto [kept, added] =
        leaves.try_emplace(to.substr(0, to.find('*')) + leaf.key().substr(start.size()), leaf.mapped());
    if (added) continue;
    if (is_none(kept->second.value)) std::swap(kept->second, leaf.mapped());
    skip_part(leaf.mapped().value.place.key);
  }
}

void SourceSettings::observe(const std::string& name, std::string text, Place place) {
  (leaves[name] = setting_of(std::move(text), std::move(place))).read = true;
}

void SourceSettings::skip(std::string_view patterns) {
  const std::vector<std::string> words = blank_separated(patterns);
  for (auto& [name, setting] : leaves) setting.skipped = setting.skipped || matches_any(name, words);
}

void SourceSettings::leave_out(const std::string& name, std::string_view reason) {
  const auto found = leaves.find(name);
  if (found == leaves.end()) return;
  found->second.read = true;
  leave_out_part(shown_name(found->second.value.place.key), found->second.value.place, reason);
}

void SourceSettings::leave_out_part(const std::string& name, const Place& place, std::string_view reason) {
  if (std::ranges::count(unused_names, name) > 0) return;
  const std::string file =
      place.file != main_file ? std::filesystem::path(place.file).filename().string() + ", " : "";
  unused.push_back(fmt::format("{} ({}line {}): {}.", name, file, place.line, reason));
  unused_names.push_back(name);
}

void SourceSettings::leave_out_changed(std::string_view entries, std::string_view reason) {
  for (const std::string& entry : blank_separated(entries)) {
    const std::vector pattern{entry.substr(0, entry.find('='))};
    const std::string usual = entry.substr(std::min(pattern[0].size() + 1, entry.size()));
    for (auto& [name, setting] : leaves) {
      if (setting.read || setting.skipped || !matches_any(name, pattern)) continue;
      setting.skipped = true;
      if (!setting.doubt.empty() || !is_default(setting.value, usual)) leave_out(name, reason);
    }
  }
}

void SourceSettings::leave_out_unread(std::string_view reason) {
  constexpr std::size_t kMostListed = 500;
  for (const auto& [name, setting] : leaves) {
    if (!setting.read && !setting.skipped && !is_none(setting.value) && unused.size() < kMostListed)
      leave_out(name, reason);
  }
}

void SourceSettings::skip_part(const std::string& name) { skipped_parts_.insert(shown_name(name)); }

std::vector<std::string> SourceSettings::others() const {
  std::set<std::string> names = skipped_parts_;
  for (const auto& [name, setting] : leaves) {
    const Place& place = setting.value.place;
    if (!setting.read)
      names.insert(shown_name(place.file != main_file && name.ends_with("." + place.key) &&
                                      !name.starts_with("environ.")
                                  ? name
                                  : place.key));
  }
  names.erase("");
  return {names.begin(), names.end()};
}

void SourceSettings::assume(std::string note, std::optional<std::string> key) {
  if (key == "") key.reset();
  if (std::ranges::count(assumed, note, &Assumption::note) == 0)
    assumed.push_back({std::move(note), std::move(key)});
}

}  // namespace rehearse
