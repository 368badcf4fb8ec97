#include "scenarios/profile_file.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/values/keys.hpp"

namespace rehearse {
namespace {

constexpr codec::Number kPositive{1e-6, 1e6};

/// A profile that does not say may be of any format.
int format_of(const Node& document) {
  const Node* format = document.find("format");
  if (format == nullptr) return 1;
  if (codec::Count{}.read(*format) > kProfileFormat) {
    format->refuse(fmt::format("got {}, but this version reads up to {}; upgrade Rehearse", format->text,
                               kProfileFormat));
  }
  return codec::Count{}.read(*format);
}

/// Format 1 gave each framework's whole `error`. That becomes its ratio to the usual error at a new site. A
/// GPU's only said whether it had been measured.
void migrate_errors(Node& document, Profile& profile) {
  const std::map<std::string, double> usual{
      {"frameworks", 0.12}, {"rl", 0.18}, {"engines", 0.2}, {"gpus", 0}};
  for (Node& group : document.children) {
    if (!usual.contains(group.name) || !group.is_block()) continue;
    for (Node& entry : group.children) {
      const Node* error = entry.is_block() ? entry.find("error") : nullptr;
      if (error == nullptr) continue;
      const double value = kPositive.read(*error);
      const std::string site =
          "sites." + (group.name == "engines" ? serving_software(entry.name) : entry.name);
      if (group.name != "gpus") profile[site]["range_factor"] = value / usual.at(group.name);
      entry.erase("error");
    }
  }
}

template <class Names>
void check_names(const Node& block, const Names& names) {
  std::vector<KeyInfo> keys;
  keys.reserve(names.size());
  for (const std::string_view name : names) keys.push_back({.name = std::string(name)});
  check_keys(block, keys);
}

const Node& block_of_names(const Node& node) {
  if (!node.is_block()) codec::refuse_value(node, "a block with an entry for each name");
  return node;
}

void read_group(const Node& group, Profile& profile) {
  std::vector<std::string_view> names;
  for (const ConstantInfo& constant : constants_of_group(group.name)) names.push_back(constant.name);
  for (const Node& entry : block_of_names(group).children) {
    check_names(entry, names);
    auto& values = profile[group.name + "." + entry.name];
    for (const Node& constant : entry.children) {
      const ConstantInfo info = constant_info(group.name, constant.name);
      values[constant.name] =
          (group.name == "errors" ? codec::Number{info.low, info.high} : kPositive).read(constant);
    }
  }
}

std::set<std::string> read_phrases(const Node& list) {
  const std::vector<std::string> phrases = codec::ListOf{codec::Text{}}.read(list);
  return {phrases.begin(), phrases.end()};
}

Node write_phrases(const std::set<std::string>& phrases) {
  return codec::ListOf{codec::Text{}}.write(std::vector(phrases.begin(), phrases.end()));
}

RunTraits read_run(const Node& block) {
  check_names(block, std::to_array<std::string_view>(
                         {"figure", "software", "hardware", "exposures", "sizes", "features", "unmeasured"}));
  const auto required = [&block](const char* key) -> const Node& {
    if (block.find(key) == nullptr) block.refuse(fmt::format("this run lacks {}; calibrate again", key));
    return *block.find(key);
  };
  RunTraits run{.figure = codec::Text{}.read(required("figure")),
                .software = codec::Text{}.read(required("software")),
                .hardware = codec::Text{}.read(required("hardware")),
                .features = read_phrases(required("features"))};
  if (const Node* unmeasured = block.find("unmeasured")) run.unmeasured = read_phrases(*unmeasured);
  check_names(required("exposures"), kErrorCauseNames);
  for (const Node& share : required("exposures").children)
    run.exposures.at(std::ranges::find(kErrorCauseNames, share.name) - kErrorCauseNames.begin()) =
        codec::Number{0, 2}.read(share);
  for (const Node& size : block_of_names(required("sizes")).children)
    run.sizes[size.name] = codec::Number{1e-6, 1e18}.read(size);
  return run;
}

Node write_run(const RunTraits& run) {
  const auto number = [](double value) { return Node::scalar(fmt::format("{:.4g}", value)); };
  Node block = Node::block();
  block.put("figure", Node::scalar(run.figure));
  block.put("software", Node::scalar(run.software));
  block.put("hardware", Node::scalar(run.hardware));
  Node& exposures = block.put("exposures", Node::block());
  for (std::size_t cause = 0; cause < run.exposures.size(); ++cause) {
    if (run.exposures[cause] > 0)
      exposures.put(std::string(kErrorCauseNames[cause]), number(run.exposures[cause]));
  }
  Node& sizes = block.put("sizes", Node::block());
  for (const auto& [name, size] : run.sizes) {
    if (size != 1) sizes.put(name, number(size));
  }
  block.put("features", write_phrases(run.features));
  if (!run.unmeasured.empty()) block.put("unmeasured", write_phrases(run.unmeasured));
  return block;
}

void read_part(const Node& part, Profile& profile) {
  if (part.name == "measured") {
    for (const Node& kind : block_of_names(part).children)
      profile.runs.measured[kind.name] = read_phrases(kind);
  } else if (part.name == "runs") {
    if (!part.is_list()) codec::refuse_value(part, "a list of runs, as calibrate writes it");
    for (const Node& run : part.children) profile.runs.own.push_back(read_run(run));
  } else if (part.name == "complete") {
    profile.complete = codec::Flag::read(part);
  } else if (part.name != "format") {
    read_group(part, profile);
  }
}

}  // namespace

Profile read_profile(Node document) {
  Profile profile;
  if (format_of(document) == 1) migrate_errors(document, profile);
  std::vector<std::string_view> names{"format", "complete", "measured", "runs"};
  names.insert(names.end(), kConstantGroups.begin(), kConstantGroups.end());
  check_names(document, names);
  for (const Node& part : document.children) read_part(part, profile);
  return profile;
}

Node write_profile(const Profile& profile) {
  Node document = Node::block();
  document.put("format", codec::Count::write(kProfileFormat));
  if (profile.complete) document.put("complete", codec::Flag::write(true));
  const auto part = [&document](const std::string& name, const Node& empty) -> Node& {
    return document.find(name) != nullptr ? *document.find(name) : document.put(name, empty);
  };
  for (const auto& [entry, values] : profile) {
    const std::size_t dot = entry.find('.');
    Node& written = part(entry.substr(0, dot), Node::block()).put(entry.substr(dot + 1), Node::block());
    for (const auto& [name, value] : values) written.put(name, codec::Number::write(value));
  }
  for (const auto& [kind, features] : profile.runs.measured)
    part("measured", Node::block()).put(kind, write_phrases(features));
  for (const RunTraits& run : profile.runs.own) part("runs", Node::list()).children.push_back(write_run(run));
  return document;
}

}  // namespace rehearse
