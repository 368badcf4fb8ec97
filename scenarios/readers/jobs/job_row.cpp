#include "scenarios/readers/jobs/job_row.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenarios/readers/jobs/job_trace.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {

JobColumns::JobColumns(const DataTable& table, const TraceSource& source)
    : table_(table),
      time_unit_(source.time_unit),
      clock_format_(source.clock_format),
      instants_(table, {"submit", "eligible", "start", "end", "deadline"},
                {"jobs.trace", source.time_unit, source.date_order}, Seconds(1)) {
  for (const std::string& field : job_fields()) places_.push_back(table.place_of(field));
}

std::string JobColumns::text(const DataTable::Row& row, JobField field) const {
  return has(field) ? table_.text(row, place_of(field)) : "";
}

void JobColumns::refuse_cell(const DataTable::Row& row, JobField field, const std::string& accepted) const {
  codec::refuse_value(table_.node(row, place_of(field)), accepted);
}

std::optional<double> JobColumns::count(const DataTable::Row& row, JobField field) const {
  std::string cell = text(row, field);
  if (says_nothing(cell)) return std::nullopt;
  const double scale = cell.ends_with('K') ? 1024 : 1;  // As sacct abbreviates.
  if (scale > 1) cell.pop_back();
  const std::optional<double> number = parse_number(cell);
  if (!number || *number < 0 || *number * scale > 1e9)
    refuse_cell(row, field, "a number from 0 to a billion; jobs.trace.columns can name another column");
  return *number * scale;
}

std::optional<Seconds> JobColumns::instant(const DataTable::Row& row, JobField field) {
  return has(field) ? instants_.read(row, place_of(field)) : std::nullopt;
}

Seconds JobColumns::unit_of(JobField field) const {
  if (const std::optional<double> unit = table_.unit(place_of(field))) return Seconds(*unit);
  if (heading(field) == "timelimitraw") return kMinute;
  return heading(field) == "elapsedraw" ? Seconds(1) : time_unit_.value_or(Seconds(1));
}

std::optional<Seconds> JobColumns::span(const DataTable::Row& row, JobField field) const {
  constexpr Seconds kLongest{1e12};
  const std::string cell = text(row, field);
  if (says_nothing(cell)) return std::nullopt;
  std::optional<Seconds> time;
  if (const std::optional<double> number = parse_bare_number(cell)) time = *number * unit_of(field);
  if (!time) time = parse_clock_time(cell, clock_format_);
  if (const auto quantity = time ? std::nullopt : parse_quantity(cell, dimension_of(Seconds())))
    time = Seconds(*quantity);
  if (time && *time < kLongest) return time;
  if (!time && parse_clock_time(cell, ClockFormat::hours_minutes))
    table_.node(row, place_of(field))
        .refuse(fmt::format("'{}' may be hours and minutes, or minutes and seconds; give "
                            "jobs.trace.clock_format=hours-minutes or minutes-seconds",
                            cell));
  refuse_cell(row, field, "seconds, or a time such as 1-02:03:04 or 15 min");
}

Bytes JobColumns::size(const DataTable::Row& row, JobField field) const {
  std::string cell = text(row, field);
  if (says_nothing(cell) || cell.ends_with('?')) return {};
  if (const std::optional<double> bytes = parse_quantity(cell, dimension_of(Bytes()))) return Bytes(*bytes);
  double scale = 1;
  if (cell.ends_with('c') || cell.ends_with('n')) {
    scale = count(row, cell.ends_with('c') ? JobField::cpus : JobField::nodes).value_or(1);
    cell.pop_back();
  }
  const std::size_t power = std::string_view("KMGTP").find(cell.empty() ? ' ' : cell.back());
  if (power != std::string_view::npos) cell.pop_back();
  const std::optional<double> number = parse_number(cell);
  if (number == 0) return {};
  // sacct gives bytes under `--noconvert`, and where a larger unit would round.
  const std::optional<double> unit = heading(field) == "maxrss" ? 1 : table_.unit(place_of(field));
  if (number > 0 && power == std::string_view::npos && unit) return Bytes(*number * *unit);
  if (!number || *number < 0 || power == std::string_view::npos)
    refuse_cell(row, field, "a size with its unit, such as 64 GiB or 4000M");
  return Bytes(*number * scale * std::pow(1024, power + 1));
}

}  // namespace rehearse
