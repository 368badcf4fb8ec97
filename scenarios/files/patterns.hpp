#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rehearse {

std::vector<std::string> blank_separated(std::string_view text);

/// Whether one of the glob patterns matches. In a text, blanks separate them.
bool matches_any(const std::string& name, const std::vector<std::string>& patterns);
bool matches_any(const std::string& name, std::string_view patterns);

}  // namespace rehearse
