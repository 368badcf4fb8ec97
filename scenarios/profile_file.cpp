#include "scenarios/profile_file.hpp"

#include <fmt/format.h>

#include "sim/values/keys.hpp"

namespace rehearse {
namespace {

void check_format(const Node& document) {
  const Node* format = document.find("format");
  if (format != nullptr && codec::Count{}.read(*format) > kProfileFormat) {
    format->refuse(fmt::format("got {}, but this version reads up to {}; upgrade Rehearse", format->text,
                               kProfileFormat));
  }
}

void read_group(const Node& group, Profile& profile) {
  if (!group.is_block()) codec::refuse_value(group, "a block with an entry for each name");
  std::vector<KeyInfo> keys;
  for (const ConstantInfo& constant : constants_of_group(group.name))
    keys.push_back({.name = std::string(constant.name)});
  for (const Node& entry : group.children) {
    check_keys(entry, keys);
    auto& values = profile[group.name + "." + entry.name];
    for (const Node& constant : entry.children)
      values[constant.name] = codec::Number{1e-6, 1e6}.read(constant);
  }
}

}  // namespace

Profile read_profile(const Node& document) {
  check_format(document);
  std::vector<KeyInfo> keys{{.name = "format"}};
  for (const std::string_view group : kConstantGroups) keys.push_back({.name = std::string(group)});
  check_keys(document, keys);
  Profile profile;
  for (const Node& group : document.children) {
    if (group.name != "format") read_group(group, profile);
  }
  return profile;
}

Node write_profile(const Profile& profile) {
  Node document = Node::block();
  document.put("format", codec::Count::write(kProfileFormat));
  for (const auto& [entry, values] : profile) {
    const std::size_t dot = entry.find('.');
    Node* group = document.find(entry.substr(0, dot));
    if (group == nullptr) group = &document.put(entry.substr(0, dot), Node::block());
    Node& written = group->put(entry.substr(dot + 1), Node::block());
    for (const auto& [name, value] : values) written.put(name, codec::Number::write(value));
  }
  return document;
}

}  // namespace rehearse
