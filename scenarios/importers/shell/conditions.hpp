#pragma once

#include <cstdint>

#include "scenarios/importers/shell/expander.hpp"

namespace rehearse::shell {

/// Ordered so that `min` is "and" and `max` is "or".
enum class Truth : std::uint8_t { no, maybe, yes };

inline Truth truth(bool holds) { return holds ? Truth::yes : Truth::no; }
inline Truth opposite(Truth value) { return value == Truth::maybe ? value : truth(value == Truth::no); }

/// What stands between `[` and `]`, or `[[` and `]]`. A test of a file is `maybe`.
Truth test(const Words& words);

/// Whether a word matches a pattern of `case`.
Truth matches(const std::string& word, const std::string& pattern);

}  // namespace rehearse::shell
