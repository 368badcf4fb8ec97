#include "scenarios/importers/jobs/job_row.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "platforms/cluster.hpp"
#include "scenarios/importers/jobs/job_trace.hpp"
#include "sim/codecs.hpp"

namespace rehearse {
namespace {

/// By `JobField`: its own name, and then the other headings that it has in Slurm's and in published traces.
const std::vector<std::vector<std::string>>& headings() {
  static const std::vector<std::vector<std::string>> all{
      {"id", "job_id", "jobid", "jobidraw", "job", "job_name", "name"},
      {"submit", "submit_time", "submission_time", "submitted_time", "timestamp", "creation_time",
       "arrival_time", "arrival"},
      {"eligible", "eligible_time"},
      {"start", "start_time", "scheduled_time"},
      {"end", "end_time", "deletion_time"},
      {"elapsed", "elapsedraw"},
      {"duration", "run_time", "runtime"},
      {"wait", "wait_time"},
      {"requested_time", "wall_time", "walltime", "time_limit", "timelimit", "timelimitraw"},
      {"gpus", "num_gpu", "num_gpus", "gpu_num", "gpu_count"},
      {"nodes", "num_nodes", "node_num", "nnodes", "allocnodes"},
      {"cpus", "num_cpu", "cpu_num", "ncpus", "alloccpus"},
      {"allocated_tres", "alloctres"},
      {"requested_tres", "reqtres"},
      {"node_gres", "allocgres", "reqgres"},
      {"gpu_milli"},
      {"memory", "maxrss", "memory_gib"},
      {"requested_memory", "reqmem", "memory_mib"},
      {"user", "user_id", "username", "uid"},
      {"job_group", "task_id"},
      {"partition", "vc", "cluster"},
      {"qos"},
      {"job_priority"},
      {"constraint", "constraints", "gpu_spec", "gpu_type"},
      {"class", "type"},
      {"deadline"},
      {"after"},
      {"state", "pod_phase", "status"}};
  return all;
}

bool says_nothing(const std::string& text) {
  constexpr auto kWords =
      std::to_array<std::string_view>({"", "Unknown", "None", "UNLIMITED", "Partition_Limit", "INVALID",
                                       "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "-", "null", "NULL", "-1"});
  return std::ranges::count(kWords, text) > 0;
}

/// Far beyond any trace, yet sums of times stay exact to a millisecond.
constexpr Seconds kLatest{1e12};

}  // namespace

std::vector<std::string> job_fields() {
  std::vector<std::string> fields(headings().size());
  std::ranges::transform(headings(), fields.begin(), [](const auto& names) { return names.front(); });
  return fields;
}

std::vector<std::string> JobColumns::landmarks(const TraceSource& source) {
  const auto own = std::ranges::find(source.columns, "submit", &ColumnName::field);
  return own != source.columns.end() ? std::vector{DataTable::column_name(own->heading)}
                                     : headings()[static_cast<std::size_t>(JobField::submit)];
}

JobColumns::JobColumns(const DataTable& table, const TraceSource& source)
    : table_(table), time_unit_(source.time_unit) {
  const std::vector<std::string>& columns = table.columns();
  for (std::vector<std::string> names : headings()) {
    const auto own = std::ranges::find(source.columns, names.front(), &ColumnName::field);
    if (own != source.columns.end()) names = {DataTable::column_name(own->heading)};
    if (own != source.columns.end() && !table.has(names.front()))
      refuse("jobs.trace.columns." + own->field,
             fmt::format("the trace has no column '{}'; {}", own->heading, suggest(names.front(), columns)));
    const auto name =
        std::ranges::find_if(names, [&table](const std::string& each) { return table.has(each); });
    places_.push_back(
        name == names.end() ? -1 : static_cast<int>(std::ranges::find(columns, *name) - columns.begin()));
  }
  order_ = date_order();
}

DateOrder JobColumns::date_order() const {
  for (const DataTable::Row& row : table_.rows()) {
    const std::string submit = text(row, JobField::submit);
    if (parse_number(submit) || submit.find('-') == 4) break;
    for (const JobField field : {JobField::submit, JobField::end}) {
      if (const DateOrder order = order_shown_by(text(row, field));
          order != DateOrder::unknown && !says_nothing(text(row, field)))
        return order;
    }
  }
  return DateOrder::unknown;
}

std::string JobColumns::text(const DataTable::Row& row, JobField field) const {
  return has(field) ? table_.text(row, place_of(field)) : "";
}

void JobColumns::refuse_cell(const DataTable::Row& row, JobField field, const std::string& accepted) const {
  codec::refuse_value(table_.required(row, heading(field)), accepted);
}

std::optional<double> JobColumns::count(const DataTable::Row& row, JobField field) const {
  std::string cell = text(row, field);
  if (says_nothing(cell)) return std::nullopt;
  const double scale = cell.ends_with('K') ? 1024 : 1;  // As sacct abbreviates.
  if (scale > 1) cell.pop_back();
  const std::optional<double> number = parse_number(cell);
  if (!number || *number < 0 || *number * scale > 1e9)
    refuse_cell(row, field, "a number from 0 to a billion");
  return *number * scale;
}

std::optional<Seconds> JobColumns::instant(const DataTable::Row& row, JobField field) const {
  const std::string cell = text(row, field);
  if (says_nothing(cell)) return std::nullopt;
  const std::optional<double> number = parse_number(cell);
  const std::optional<Seconds> time = number ? *number * time_unit_ : parse_date(cell, order_);
  if (time && *time > Seconds() - kLatest && *time < kLatest) return time;
  if (parse_date(cell, DateOrder::day_first))
    refuse_cell(row, field,
                "a date that cannot be read two ways, such as 2024-04-03; no date in the file tells whether "
                "days or months come first");
  refuse_cell(row, field,
              "a date such as 2024-04-03 09:30:00, or seconds; for another unit, give jobs.trace.time_unit");
}

std::optional<Seconds> JobColumns::span(const DataTable::Row& row, JobField field) const {
  const std::string cell = text(row, field);
  if (says_nothing(cell)) return std::nullopt;
  std::optional<Seconds> time;
  if (const std::optional<double> number = parse_number(cell))
    time = *number * (heading(field) == "timelimitraw" ? kMinute : time_unit_);
  if (!time) time = parse_clock_time(cell);
  if (const auto quantity = time ? std::nullopt : parse_quantity(cell, dimension_of(Seconds())))
    time = Seconds(*quantity);
  if (!time || *time >= kLatest) refuse_cell(row, field, "seconds, or a time such as 1-02:03:04 or 15 min");
  return time;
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
  std::size_t power = std::string_view("KMGTP").find(cell.empty() ? ' ' : cell.back());
  if (power != std::string_view::npos) cell.pop_back();
  if (power == std::string_view::npos && heading(field).ends_with("ib"))
    power = heading(field).ends_with("mib") ? 1 : 2;
  const std::optional<double> number = parse_number(cell);
  if (number == 0) return {};
  // sacct gives bytes under `--noconvert`, and where a larger unit would round.
  if (number > 0 && power == std::string_view::npos && heading(field) == "maxrss") return Bytes(*number);
  if (!number || *number < 0 || power == std::string_view::npos)
    refuse_cell(row, field, "a size with its unit, such as 64 GiB or 4000M");
  return Bytes(*number * scale * std::pow(1024, power + 1));
}

}  // namespace rehearse
