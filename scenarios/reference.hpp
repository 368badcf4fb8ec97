#pragma once

#include <string>

// The reference pages under docs/, generated from the declarations.
namespace rehearse {

/// Scenario keys and result names, in Markdown.
std::string key_reference();

/// The constants of profiles, in Markdown.
std::string constant_reference();

}  // namespace rehearse
