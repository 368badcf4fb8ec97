#include "scenarios/files/json.hpp"

namespace rehearse {

Json json_of(const Node& value) {
  if (value.kind == Node::Kind::empty) return nullptr;
  if (value.is_scalar()) {
    const bool is_text =
        value.name.ends_with("pool") || value.name.ends_with("version") || value.name == "name";
    const Json typed = is_text ? Json(value.text) : Json::parse(value.text, nullptr, false);
    return typed.is_number() || typed.is_boolean() || typed.is_null() ? typed : Json(value.text);
  }
  Json json = value.is_list() ? Json::array() : Json::object();
  for (const Node& child : value.children)
    (value.is_list() ? json.emplace_back() : json[child.name]) = json_of(child);
  return json;
}

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace rehearse
