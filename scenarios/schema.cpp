#include "scenarios/schema.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>

#include "scenarios/catalogue.hpp"
#include "scenarios/files/json.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

Json words_of(const std::string& accepts) {
  std::vector<std::string> words;
  boost::split(words, accepts.substr(0, accepts.find(';')).substr(std::string_view("one of ").size()),
               [](char letter) { return letter == ','; });
  for (std::string& word : words) boost::trim(word);
  return words;
}

/// A user's catalogue may have more, so these are only suggested.
std::optional<Shelf> shelf_for(const std::string& key) {
  for (const auto& [name, shelf] : {std::pair("gpu", Shelf::gpus),
                                    {"node", Shelf::nodes},
                                    {"model", Shelf::models},
                                    {"framework", Shelf::frameworks}}) {
    if (key == name) return shelf;
  }
  return std::nullopt;
}

Json block_of(const std::vector<KeyInfo>& keys);

// No type is given, since most blocks and lists may also be abbreviated to a name or a number.
Json schema_of(const KeyInfo& key) {
  Json schema{{"description", key.help + " Value: " + key.accepts + "." +
                                  (key.fallback.empty() ? "" : " Default: " + key.fallback + ".")}};
  if (key.accepts.starts_with("one of ") && !key.nested.empty())
    schema["anyOf"] = {{{"enum", words_of(key.accepts)}}, {{"type", "object"}}};
  if (key.accepts.starts_with("one of ") && key.nested.empty())
    schema[key.accepts.find(';') == std::string::npos ? "enum" : "examples"] = words_of(key.accepts);
  if (key.accepts == codec::Flag::accepts()) schema["examples"] = {true, false};
  if (const std::optional<Shelf> shelf = shelf_for(key.name);
      shelf && !key.accepts.starts_with("a whole number"))
    schema["examples"] = standard_catalogue().names(*shelf);
  const std::vector<KeyInfo>& nested = key.name == "scenario" ? scenario_keys().keys() : key.nested;
  if (nested.empty()) return schema;
  schema.update(block_of(nested));
  if (key.accepts.find("list") != std::string::npos) schema["items"] = block_of(nested);
  return schema;
}

Json block_of(const std::vector<KeyInfo>& keys) {
  Json block{{"additionalProperties", false}};
  for (const KeyInfo& key : keys) block["properties"][key.name] = schema_of(key);
  return block;
}

}  // namespace

std::string json_schema(const std::string& title, const std::vector<KeyInfo>& keys) {
  Json schema{{"$schema", "http://json-schema.org/draft-07/schema#"}, {"title", title}, {"type", "object"}};
  schema.update(block_of(keys));
  return schema.dump(1) + "\n";
}

}  // namespace rehearse
