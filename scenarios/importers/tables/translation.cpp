#include "scenarios/importers/tables/translation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/append.hpp"

namespace rehearse {
namespace {

bool is_key(const Node& entry) {
  return entry.name == "model" || (entry.name.find('.') != std::string::npos && !entry.name.starts_with('$'));
}

std::string prefixed(const std::string& prefix, const std::string& names) {
  std::string all;
  for (const std::string& name : blank_separated(names)) all += fmt::format("{}{} ", prefix, name);
  return all;
}

}  // namespace

Translation::Translation(const FormatTable& table, Draft blank)
    : draft(std::move(blank)), table_(table), values_(table, draft) {
  try {
    for (const Node& rule : table.rules.children) apply(rule);
  } catch (const Unsettled& unsettled) {
    values_.refuse(unsettled);
  }
  SourceSettings& source = draft.source;
  for (const auto& [settings, reason] : unmodelled_) source.leave_out_changed(settings, reason);
  source.skip(harmless_);
  // A setting that a formula names, and that was not needed, has no effect on this job.
  for (auto& [name, setting] : source.leaves) setting.skipped = setting.skipped || table.names.contains(name);
  source.leave_out_unread("it is not recognised, or not simulated");
}

void Translation::apply(const Node& rule) {
  const auto first_key = std::ranges::find_if(rule.children, is_key);
  const std::string key = rule.find("about") != nullptr      ? rule.find("about")->text
                          : first_key != rule.children.end() ? first_key->name
                                                             : "";
  const bool chosen = applies(rule, key);
  const std::string prefix = rule.find("under") != nullptr ? rule.find("under")->text : "";
  for (const Node& entry : rule.children) {
    if ((entry.name == "else") != chosen) apply_entry(entry, key, prefix);
  }
}

/// If that is unknown, `--set` can stand in for the rule.
bool Translation::applies(const Node& rule, const std::string& key) try {
  values_.key = key;
  return rule.find("if") == nullptr || holds(values_.of(*rule.find("if")));
} catch (const Unsettled&) {
  if (key.empty() || draft.given(key) == nullptr) throw;
  return false;
}

void Translation::apply_entry(const Node& entry, const std::string& key, const std::string& prefix) {
  const std::string& name = entry.name;
  const auto text_of = [this](const Node& written) { return values_.of(written).text; };
  values_.key = is_key(entry) ? name : key;
  if (is_key(entry)) {
    const Node value = draft.given(name) == nullptr ? values_.of(entry) : Node();
    if (!is_none(value)) draft.put(name, value);
  } else if (name.starts_with('$')) {
    values_.terms[name] = values_.of(entry);
  } else if (name == "then" || name == "else") {
    for (const Node& rule : entry.children) apply(rule);
  } else if (name == "assume" || name == "warn") {
    const std::size_t before = draft.source.assumed.size();
    draft.assume(text_of(entry), key);
    if (name == "warn")
      std::ranges::rotate(draft.source.assumed,
                          draft.source.assumed.begin() + static_cast<std::ptrdiff_t>(before));
  } else if (name == "unused") {
    for (const Node& setting : entry.children) draft.source.leave_out(setting.name, text_of(setting));
  } else if (name == "refuse") {
    const auto setting = draft.source.leaves.find(entry.children.at(0).name);
    throw InputError(setting != draft.source.leaves.end() ? setting->second.value.place : Place(),
                     text_of(entry.children[0]));
  } else {
    declare(entry, prefix);
  }
}

/// The entries that say what settings are, and change no key.
void Translation::declare(const Node& entry, const std::string& prefix) {
  const std::string& name = entry.name;
  if (name == "moot") {
    draft.source.skip(prefixed(prefix, entry.text));
  } else if (name == "harmless") {
    harmless_ += prefixed(prefix, entry.text);
  } else if (name == "unmodelled") {
    for (const Node& row : entry.children)
      unmodelled_.emplace_back(prefixed(prefix, values_.of(row).text), row.name);
  } else if (name == "search") {
    append(searchable, blank_separated(prefixed(prefix, entry.text)));
  } else if (name == "write") {
    for (const Node& setting : entry.children) written_[setting.name] = &setting;
  } else if (name != "if" && name != "about" && name != "under") {
    throw std::logic_error("a table has the unknown entry " + name);
  }
}

std::vector<Edit> Translation::edits(const Node& from, const Node& to) {
  std::vector<Edit> all;
  values_.first_scenario = &from;
  for (const auto& [name, formula] : written_) {
    const auto value_in = [&, formula = formula](const Node& scenario) {
      values_.other_scenario = &scenario;
      try {
        return values_.of(*formula);
      } catch (const Unsettled&) {
        return Node();
      }
    };
    const Node value = value_in(to);
    if (are_equal(value, value_in(from)) || (is_none(value) && !draft.source.has(name))) continue;
    const Place place =
        draft.source.leaves.contains(name) ? draft.source.leaves.at(name).value.place : Place();
    all.push_back({spelled(name, value.text, place), place, name, value.text});
  }
  values_.other_scenario = nullptr;
  return all;
}

/// A setting that is there keeps its spelling.
std::string Translation::spelled(const std::string& name, const std::string& value, const Place& place) {
  const std::string config =
      matches_any(place.file, "*.json *.y*ml *.toml") ? place.file : draft.source.peek("launch.config_file");
  values_.terms["$name"] = Node::scalar(name);
  const Node* spelling = table_.header.find("spelling");
  std::string key = place.key;
  if (key.empty())
    key = spelling != nullptr ? values_.of(*spelling).text : (config.empty() ? "--" : "") + name;
  if (value.empty()) return "remove " + key;
  if (place.file.empty() && matches_any(name, "deepspeed.* accelerate.*"))
    return fmt::format("{}: {}  # in the config of {}", name.substr(name.find('.') + 1), value,
                       name.substr(0, name.find('.')));
  if (config.empty() || (!place.file.empty() && place.file == draft.source.peek("launch.script")))
    return key + (!key.starts_with("--") ? "=" + value : matches_any(value, "[Tt]rue") ? "" : " " + value);
  if (!config.ends_with(".toml")) return key + ": " + value;
  return key + " = " + (matches_any(value, "[0-9]* true false") ? value : '"' + value + '"');
}

}  // namespace rehearse
