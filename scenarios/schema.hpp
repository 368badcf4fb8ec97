#pragma once

#include "sim/values/keys.hpp"

namespace rehearse {

/// A JSON Schema for editors. It completes keys and words, and marks unknown keys; the product checks the
/// values.
std::string json_schema(const std::string& title, const std::vector<KeyInfo>& keys);

}  // namespace rehearse
