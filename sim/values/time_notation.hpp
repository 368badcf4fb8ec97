#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/values/enum_names.hpp"

// What a scenario says about the times in a trace, where the file leaves them open.
namespace rehearse {

/// The order of year, month and day in a date such as 24/03/01.
enum class DateOrder : std::uint8_t { ymd, dmy, mdy };

inline const auto& names_of(DateOrder /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"ymd", "dmy", "mdy"});
  return kNames;
}

/// What the two parts of a duration such as 1:30 count.
enum class ClockFormat : std::uint8_t { hours_minutes, minutes_seconds };

inline const auto& names_of(ClockFormat /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"hours-minutes", "minutes-seconds"});
  return kNames;
}

}  // namespace rehearse
