#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rehearse::shell {

using Words = std::vector<std::string>;

/// Stands in a word for what only running the script would tell. It is an error only if that word matters.
/// Messages show the cause, so it may name variables and lines, but never quotes the script.
std::string unknown(std::string cause);

/// The cause of a word's first unknown part, such as `$TP`; empty if all of it is known.
std::string unknown_in(std::string_view word);

/// The word up to its first unknown part.
std::string known_start(std::string_view word);

/// The word after its last unknown part.
std::string known_end(std::string_view word);

/// Puts an `unknown` at the end of each word, and keeps the blanks as they are.
std::string doubted(const std::string& value, const std::string& doubt);

}  // namespace rehearse::shell
