#pragma once

#include <array>
#include <optional>

#include "models/scheduling/settings.hpp"
#include "scenarios/files/data_table.hpp"
#include "scenarios/files/instant_columns.hpp"

namespace rehearse {

enum class JobField : std::uint8_t {
  id,
  submit,
  eligible,
  start,
  end,
  elapsed,
  duration,
  wait,
  requested_time,
  gpus,
  gpus_per_node,
  nodes,
  cpus,
  allocated_tres,
  requested_tres,
  node_gres,
  gpu_milli,
  memory,
  requested_memory,
  user,
  group,
  partition,
  qos,
  priority,
  constraint,
  label,
  deadline,
  after,
  state
};

/// By `JobField`, with the columns that the scenario names.
std::vector<Field> job_fields_of(const TraceSource& source);

/// Reads a job's fields from a table that has recognised them. An empty cell gives nothing.
class JobColumns {
 public:
  /// The table must outlive this.
  JobColumns(const DataTable& table, const TraceSource& source);

  [[nodiscard]] bool has(JobField field) const {
    return places_[static_cast<std::size_t>(field)].has_value();
  }
  [[nodiscard]] const std::string& heading(JobField field) const { return table_.heading(place_of(field)); }

  /// Whether the heading or the scenario gives the unit of bare numbers.
  [[nodiscard]] bool has_unit(JobField field) const { return table_.unit(place_of(field)) || time_unit_; }
  [[nodiscard]] std::string text(const DataTable::Row& row, JobField field) const;
  [[nodiscard]] std::optional<double> count(const DataTable::Row& row, JobField field) const;
  [[nodiscard]] std::optional<Seconds> instant(const DataTable::Row& row, JobField field);
  [[nodiscard]] std::optional<Seconds> span(const DataTable::Row& row, JobField field) const;

  /// Slurm's sizes may be for each CPU or each node.
  [[nodiscard]] Bytes size(const DataTable::Row& row, JobField field) const;

 private:
  [[nodiscard]] std::size_t place_of(JobField field) const {
    return *places_[static_cast<std::size_t>(field)];
  }
  [[noreturn]] void refuse_cell(const DataTable::Row& row, JobField field, const std::string& accepted) const;
  [[nodiscard]] Seconds unit_of(JobField field) const;

  const DataTable& table_;
  std::optional<Seconds> time_unit_;
  std::optional<ClockFormat> clock_format_;
  std::vector<std::optional<std::size_t>> places_;
  InstantColumns instants_;
};

}  // namespace rehearse
