#pragma once

#include <string>

#include "sim/values/keys.hpp"

// The reference pages under docs/, generated from the declarations.
namespace rehearse {

/// Scenario keys and result names, in Markdown.
std::string key_reference();

/// The constants of profiles, in Markdown.
std::string constant_reference();

/// The same tables for the keys of another kind of file.
std::string key_reference(const std::string& title, const std::vector<KeyInfo>& keys);

}  // namespace rehearse
