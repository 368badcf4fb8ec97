#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/files/data_table.hpp"
#include "scenarios/files/dates.hpp"

namespace rehearse {

/// The keys `time_unit` and `date_order` of a trace.
struct TimeKeys {
  std::string block;  ///< That holds them, such as `jobs.trace`.
  std::optional<Seconds> unit;
  std::optional<DateOrder> order;
};

/// Reads the columns of a table that say when something happened: all dates, or all times from some origin.
/// It refuses what neither the table nor the keys settle.
class InstantColumns {
 public:
  /// The table must outlive this. `usual_unit` is that of bare numbers, where the format has one.
  InstantColumns(const DataTable& table, const std::vector<std::string>& columns, TimeKeys keys,
                 std::optional<Seconds> usual_unit);

  /// Dates count from 1970. Empty if the cell says nothing.
  std::optional<Seconds> read(const DataTable::Row& row, std::size_t column);

  /// The first cell so far that was read in the usual unit.
  [[nodiscard]] const std::optional<Node>& first_bare() const { return first_bare_; }
  /// Whether any so far had another unit, in itself or in its heading.
  [[nodiscard]] bool has_other_unit() const { return has_other_unit_; }

 private:
  /// The first cell of the column, if all that say something pass the test.
  template <class Test>
  [[nodiscard]] std::optional<Node> example_if_all(std::size_t column, const Test& test) const;
  void check_numbers_for_dates(std::size_t column);
  [[noreturn]] void refuse_instant(const DataTable::Row& row, std::size_t column) const;
  void settle_order();
  void note_unit(Seconds unit);
  void check_zone(const DataTable::Row& row, std::size_t column, const std::string& text);
  std::optional<Seconds> date(const std::string& text);
  Seconds unit_of(const DataTable::Row& row, std::size_t column);

  const DataTable& table_;
  std::vector<std::size_t> columns_;
  TimeKeys keys_;
  std::optional<Seconds> usual_unit_;
  DateParser parser_;
  std::optional<bool> has_dates_;
  bool compact_ = false;
  std::optional<Node> first_bare_;
  bool has_other_unit_ = false;
  bool has_local_date_ = false;
  bool has_offset_ = false;
};

/// Whether a cell is empty, or has one of the usual words for a missing value.
bool says_nothing(std::string_view cell);

/// A number without a suffix, since the M of 5M may be minutes as well as millions.
std::optional<double> parse_bare_number(std::string_view cell);

}  // namespace rehearse
