#pragma once

#include <nlohmann/json.hpp>

#include "sim/values/node.hpp"

namespace rehearse {

using Json = nlohmann::ordered_json;

/// Numbers, flags and `null` keep their types, except as a name or a version.
Json json_of(const Node& value);

/// Bytes that are no UTF-8 are replaced. Without an `indent` it is one line.
std::string json_text(const Json& json, int indent = -1);

}  // namespace rehearse
