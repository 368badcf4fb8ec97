#include "scenarios/files/dates.hpp"

#include <cctz/time_zone.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>
#include <set>

namespace rehearse {
namespace {

using Formats = std::vector<std::string>;

/// In seconds since 1970, if the text has this format and its year is in the range.
std::optional<Seconds> parse_as(const std::string& format, const std::string& text, int first_year,
                                int last_year) {
  static const cctz::time_zone utc = cctz::utc_time_zone();
  cctz::time_point<std::chrono::seconds> whole;
  if (!cctz::parse(format, text, utc, &whole)) return std::nullopt;
  const cctz::year_t year = cctz::convert(whole, utc).year();
  if (year < first_year || year > last_year) return std::nullopt;
  cctz::time_point<std::chrono::microseconds> exact = whole;
  if (text.find('.') != std::string::npos) cctz::parse(format, text, utc, &exact);
  return Seconds(std::chrono::duration<double>(exact.time_since_epoch()).count());
}

Formats days_in(std::optional<DateOrder> order) {
  Formats days{"%E4Y-%m-%d", "%E4Y/%m/%d", "%E4Y.%m.%d",  "%E4Y-%b-%d", "%d %b %E4Y",     "%d. %b %E4Y",
               "%d-%b-%E4Y", "%d/%b/%E4Y", "%b %d, %E4Y", "%b %d %E4Y", "%a, %d %b %E4Y", "%a, %b %d, %E4Y"};
  // Only those who put the day first write points, or hyphens around a month's name.
  if (order != DateOrder::mdy) days.emplace_back("%d.%m.%E4Y");
  days.emplace_back(order == DateOrder::ymd ? "%y-%b-%d" : "%d-%b-%y");
  if (!order) return days;
  for (const char separator : {'/', '-', '.'}) {
    if (order == DateOrder::ymd) days.push_back(fmt::format("%y{0}%m{0}%d", separator));
    for (const char* year : {"%E4Y", "%y"}) {
      if (order == DateOrder::dmy) days.push_back(fmt::format("%d{0}%m{0}{1}", separator, year));
      if (order == DateOrder::mdy) days.push_back(fmt::format("%m{0}%d{0}{1}", separator, year));
    }
  }
  return days;
}

Formats formats_in(std::optional<DateOrder> order) {
  const Formats days = days_in(order);
  Formats formats;
  for (const char* zone : {"", " %Ez", " UTC", " GMT"}) {
    for (const std::string& day : days) {
      for (const char* time : {"%H:%M:%E*S", "%H:%M", "%I:%M:%E*S %p", "%I:%M %p"}) {
        for (const char* joint : {"T", " ", ", "}) formats.push_back(day + joint + time + zone);
      }
      if (*zone == '\0') formats.push_back(day);
    }
    for (const char* time : {"T%H%M%S", " %H:%M:%E*S", " %H:%M"})
      formats.push_back(std::string("%E4Y%m%d") + time + zone);
  }
  formats.emplace_back("%a %b %d %H:%M:%S %E4Y");
  return formats;
}

const Formats& formats_for(std::optional<DateOrder> order) {
  static const Formats unordered = formats_in(std::nullopt);
  if (!order) return unordered;
  static const std::array ordered{formats_in(DateOrder::ymd), formats_in(DateOrder::dmy),
                                  formats_in(DateOrder::mdy)};
  return ordered.at(static_cast<std::size_t>(*order));
}

std::optional<unsigned> whole_number(std::string_view text) {
  unsigned value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

}  // namespace

DateParser::DateParser(std::optional<DateOrder> order) : formats_(&formats_for(order)) {}

std::optional<Seconds> DateParser::parse(const std::string& text) {
  // The shortest date is 1/2/24, and strptime would take its 1 for a year.
  if (text.size() < 6 || text.find_first_not_of("0123456789") == std::string::npos) return std::nullopt;
  const bool may_start_with_year = text.find_first_not_of("0123456789") > 1;
  std::string pointed = text;
  if (const std::size_t comma = text.rfind(','); comma != std::string::npos && comma > text.rfind(':'))
    pointed[comma] = '.';
  for (std::size_t tried = 0; tried < formats_->size(); ++tried) {
    const std::size_t index = (last_ + tried) % formats_->size();
    const std::string& format = (*formats_)[index];
    if (format.starts_with("%y") && !may_start_with_year) continue;
    if (const std::optional<Seconds> time = parse_as(format, pointed, 1900, 9999)) {
      last_ = index;
      return time;
    }
  }
  return std::nullopt;
}

std::optional<Seconds> parse_date(const std::string& text) {
  if (const std::optional<Seconds> time = DateParser().parse(text)) return time;
  std::set<Seconds> readings;
  for (const DateOrder order : kDateOrders) {
    if (const std::optional<Seconds> time = DateParser(order).parse(text)) readings.insert(*time);
  }
  return readings.size() == 1 ? std::optional(*readings.begin()) : std::nullopt;
}

std::optional<Seconds> parse_compact_date(const std::string& digits, DateOrder order) {
  constexpr auto kLong = std::to_array<const char*>({"%E4Y%m%d", "%d%m%E4Y", "%m%d%E4Y"});
  constexpr auto kShort = std::to_array<const char*>({"%y%m%d", "%d%m%y", "%m%d%y"});
  if (digits.size() < 6 || digits.size() > 14 || digits.size() % 2 != 0 ||
      digits.find_first_not_of("0123456789") != std::string::npos)
    return std::nullopt;
  const auto index = static_cast<std::size_t>(order);
  return parse_as(
      digits.size() == 6 ? kShort.at(index) : kLong.at(index) + std::string("%H%M%S", digits.size() - 8),
      digits, 1990, 2099);
}

std::string date_text(Seconds since_1970) {
  const auto days = static_cast<int>(std::clamp(std::floor(since_1970 / kDay), -25567.0, 2932896.0));
  const cctz::civil_day date = cctz::civil_day(1970, 1, 1) + days;
  return fmt::format("{}-{:02}-{:02}", date.year(), date.month(), date.day());
}

// Only the leading part may be of any size, so the rest is a time within the first hour of 1970.
std::optional<Seconds> parse_clock_time(std::string_view text, std::optional<ClockFormat> format) {
  if (const std::size_t day = text.find(" day"); day != std::string_view::npos && text.rfind(' ') > day)
    return parse_clock_time(fmt::format("{}-{}", text.substr(0, day), text.substr(text.rfind(' ') + 1)),
                            format);
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::size_t dash = text.substr(0, colon).find('-');
  const bool has_days = dash != std::string_view::npos;
  const std::optional<unsigned> days = has_days ? whole_number(text.substr(0, dash)) : 0U;
  const std::optional<unsigned> lead = whole_number(text.substr(0, colon).substr(has_days ? dash + 1 : 0));
  std::string rest(text.substr(colon + 1));
  std::ranges::replace(rest, ',', '.');
  const bool three_parts = rest.find(':') != std::string::npos;
  if (rest.find('.') != std::string::npos) format = ClockFormat::minutes_seconds;
  if (has_days || three_parts) format = ClockFormat::hours_minutes;
  if (!days || !lead || !format) return std::nullopt;
  const bool hours = format == ClockFormat::hours_minutes;
  const char* const two_part_rest = hours ? "%M" : "%E*S";
  const std::optional<Seconds> within = parse_as(three_parts ? "%M:%E*S" : two_part_rest, rest, 1970, 1970);
  if (!within) return std::nullopt;
  return *days * kDay + *lead * (hours ? kHour : kMinute) + *within;
}

}  // namespace rehearse
