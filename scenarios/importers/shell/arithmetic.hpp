#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace rehearse::shell {

using ValueOf = std::function<std::string(const std::string& name)>;

/// Whole numbers and names with `+ - * / % **`, comparisons, `&& ||` and brackets. Empty for anything else,
/// and on overflow.
std::optional<std::int64_t> calculate(std::string_view text, const ValueOf& value_of);

std::optional<std::int64_t> whole_number(std::string_view text);

/// How many letters at the start of `text` could belong to a variable's name.
std::size_t name_length(std::string_view text);

}  // namespace rehearse::shell
