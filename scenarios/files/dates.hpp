#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/units.hpp"
#include "sim/values/time_notation.hpp"

namespace rehearse {

inline constexpr std::array kDateOrders{DateOrder::ymd, DateOrder::dmy, DateOrder::mdy};

/// Reads dates with an optional time and offset: 2024-04-13T09:30:00+08:00, 13.04.2024 9:30 or 13 Apr 2024.
/// With an order, it also reads those that need one, such as 4/13/2024 9:30 PM and 24/04/13.
class DateParser {
 public:
  explicit DateParser(std::optional<DateOrder> order = {});

  /// Seconds since 1970. It tries the format of the last date first.
  std::optional<Seconds> parse(const std::string& text);

  /// Whether the last date had an offset from UTC.
  [[nodiscard]] bool had_offset() const { return (*formats_)[last_].ends_with("%Ez"); }

 private:
  const std::vector<std::string>* formats_;
  std::size_t last_ = 0;
};

/// A date on its own, if it has only one reading.
std::optional<Seconds> parse_date(const std::string& text);

/// A date of digits alone, such as 20240413 or 202404130930, in the years 1990 to 2099.
std::optional<Seconds> parse_compact_date(const std::string& digits, DateOrder order);

/// As 2024-04-13.
std::string date_text(Seconds since_1970);

/// A duration as Slurm writes it: 1-02:03:04, 1-02:03, 02:03:04 or 03:04.5; or as Python does: 1 day,
/// 2:03:04. One like 3:04 needs a `format`.
std::optional<Seconds> parse_clock_time(std::string_view text, std::optional<ClockFormat> format);

}  // namespace rehearse
