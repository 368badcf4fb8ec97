#pragma once

#include <cstddef>
#include <string_view>
#include <type_traits>

namespace rehearse {

/// How users spell an enumerator. An enumeration opts in with `names_of(Enum)`, which lists them in order.
template <class Enum>
  requires std::is_enum_v<Enum>
constexpr std::string_view name_of(Enum value) {
  return names_of(Enum{})[static_cast<std::size_t>(value)];
}

}  // namespace rehearse
