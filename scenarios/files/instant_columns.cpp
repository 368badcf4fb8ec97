#include "scenarios/files/instant_columns.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using DateParsers = std::map<DateOrder, DateParser>;

/// Returns how many different times those give.
std::size_t keep_those_that_read(const std::string& text, DateParsers& parsers) {
  std::set<Seconds> readings;
  for (auto entry = parsers.begin(); entry != parsers.end();) {
    const std::optional<Seconds> time = entry->second.parse(text);
    if (time) readings.insert(*time);
    entry = time ? std::next(entry) : parsers.erase(entry);
  }
  return readings.size();
}

}  // namespace

InstantColumns::InstantColumns(const DataTable& table, const std::vector<std::string>& columns, TimeKeys keys,
                               std::optional<Seconds> usual_unit)
    : table_(table), keys_(std::move(keys)), usual_unit_(usual_unit), parser_(keys_.order) {
  for (const std::string& name : columns) {
    if (const std::optional<std::size_t> column = table.place_of(name)) columns_.push_back(*column);
  }
  if (!columns_.empty() && !table.unit(columns_.front())) check_numbers_for_dates(columns_.front());
}

template <class Test>
std::optional<Node> InstantColumns::example_if_all(std::size_t column, const Test& test) const {
  std::optional<Node> example;
  for (const DataTable::Row& row : table_.rows()) {
    const std::string text = table_.text(row, column);
    if (says_nothing(text)) continue;
    if (!test(text)) return std::nullopt;
    if (!example) example = table_.node(row, column);
  }
  return example;
}

// Dates without separators pass for numbers, and so do the days since 1900 that a spreadsheet writes when it
// loses a column's format.
void InstantColumns::check_numbers_for_dates(std::size_t column) {
  const auto is_compact = [this](const std::string& text) {
    if (keys_.order) return parse_compact_date(text, *keys_.order).has_value();
    return std::ranges::any_of(kDateOrders, [&text](DateOrder order) {
      return (order == DateOrder::ymd || text.size() == 8) && parse_compact_date(text, order);
    });
  };
  if (const std::optional<Node> example = example_if_all(column, is_compact)) {
    if (!keys_.order && keys_.unit && *keys_.unit <= Seconds(1)) return;
    // No trace counts so many seconds.
    if (!keys_.order && example->text.size() < 12)
      example->refuse(
          fmt::format("{0} may be a date or a number; give {1}.date_order=ymd, dmy or mdy for dates, or "
                      "{1}.time_unit='1 s' for seconds",
                      example->quoted(), keys_.block));
    keys_.order = keys_.order.value_or(DateOrder::ymd);
    compact_ = true;
  }
  const auto is_serial = [](const std::string& text) {
    constexpr double kYear1990 = 32874;
    constexpr double kYear2050 = 54789;
    const double days = parse_bare_number(text).value_or(0);
    return days >= kYear1990 && days <= kYear2050;
  };
  if (const std::optional<Node> example = keys_.unit ? std::nullopt : example_if_all(column, is_serial))
    example->refuse(
        fmt::format("{} looks like a spreadsheet's number for a date; save the column as dates, or if "
                    "it is in seconds, give {}.time_unit='1 s'",
                    example->text, keys_.block));
}

// An order must suit every date. Several that do must also agree on each.
void InstantColumns::settle_order() {
  DateParsers suited;
  for (const DateOrder order : kDateOrders) suited.emplace(order, DateParser(order));
  std::optional<Node> doubtful;
  for (const DataTable::Row& row : table_.rows()) {
    for (const std::size_t column : columns_) {
      const std::string text = table_.text(row, column);
      if (suited.size() == 1 || says_nothing(text)) continue;
      const std::size_t readings = keep_those_that_read(text, suited);
      if (readings == 0) refuse_instant(row, column);
      if (!doubtful && readings > 1) doubtful = table_.node(row, column);
    }
  }
  if (suited.size() > 1 && doubtful) {
    std::vector<std::string_view> names(suited.size());
    std::ranges::transform(suited, names.begin(), [](const auto& entry) { return name_of(entry.first); });
    doubtful->refuse(
        fmt::format("{} can be read two ways, and no date in the file tells the order of year, month and "
                    "day; give {}.date_order={}",
                    doubtful->quoted(), keys_.block, fmt::join(names, " or ")));
  }
  keys_.order = suited.begin()->first;
  parser_ = suited.begin()->second;
}

std::optional<Seconds> InstantColumns::date(const std::string& text) {
  if (compact_) return parse_compact_date(text, *keys_.order);
  if (const std::optional<Seconds> time = parser_.parse(text); time || keys_.order) return time;
  settle_order();
  return parser_.parse(text);
}

void InstantColumns::note_unit(Seconds unit) {
  has_other_unit_ = has_other_unit_ || (usual_unit_ && std::abs(unit / *usual_unit_ - 1) > 1e-9);
}

Seconds InstantColumns::unit_of(const DataTable::Row& row, std::size_t column) {
  if (const std::optional<double> unit = table_.unit(column)) {
    note_unit(Seconds(*unit));
    return Seconds(*unit);
  }
  if (keys_.unit) return *keys_.unit;
  if (!usual_unit_)
    table_.node(row, column)
        .refuse(
            fmt::format("{} has no unit; give {}.time_unit, such as '1 s', or end the heading in one: {}_s",
                        table_.text(row, column), keys_.block, table_.heading(column)));
  if (!first_bare_) first_bare_ = table_.node(row, column);
  return *usual_unit_;
}

void InstantColumns::refuse_instant(const DataTable::Row& row, std::size_t column) const {
  codec::refuse_value(
      table_.node(row, column),
      fmt::format("a date such as 2024-04-03 09:30:00, in the same {0}.date_order as the others, "
                  "or a number in {0}.time_unit",
                  keys_.block));
}

void InstantColumns::check_zone(const DataTable::Row& row, std::size_t column, const std::string& text) {
  if (!parser_.had_offset())
    has_local_date_ = has_local_date_ || !(text.ends_with("UTC") || text.ends_with("GMT"));
  if (parser_.had_offset()) has_offset_ = has_offset_ || !(text.ends_with('Z') || text.ends_with("+00:00"));
  if (has_local_date_ && has_offset_)
    table_.node(row, column)
        .refuse("some dates have an offset from UTC, and some do not; give one for all or for none");
}

std::optional<Seconds> InstantColumns::read(const DataTable::Row& row, std::size_t column) {
  constexpr Seconds kLatest{1e12};  // Far beyond any trace, yet sums of times stay exact to a millisecond.
  const std::string text = table_.text(row, column);
  if (says_nothing(text)) return std::nullopt;
  std::optional<Seconds> time;
  if (const std::optional<double> number = compact_ ? std::nullopt : parse_bare_number(text)) {
    time = *number * unit_of(row, column);
  } else if (const std::optional<double> quantity = parse_quantity(text, dimension_of(Seconds()))) {
    time = Seconds(*quantity);
    note_unit(*time / std::strtod(text.c_str(), nullptr));
  }
  const bool is_date = !time;
  if (is_date) time = date(text);
  if (!time || *time <= Seconds() - kLatest || *time >= kLatest) refuse_instant(row, column);
  if (has_dates_.value_or(is_date) != is_date)
    codec::refuse_value(table_.node(row, column), is_date ? "a number, as the times before it are"
                                                          : "a date, as the times before it are");
  has_dates_ = is_date;
  if (is_date) check_zone(row, column, text);
  return time;
}

bool says_nothing(std::string_view cell) {
  constexpr auto kWords = std::to_array<std::string_view>(
      {"", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID", "NaN", "nan", "NaT", "NA", "N/A",
       "n/a", "#N/A", "-", "null", "NULL", "-1"});
  return std::ranges::count(kWords, cell) > 0;
}

std::optional<double> parse_bare_number(std::string_view cell) {
  return cell.find_first_of("MBT") == std::string_view::npos ? parse_number(cell) : std::nullopt;
}

}  // namespace rehearse
