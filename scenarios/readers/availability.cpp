#include "scenarios/readers/availability.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "platforms/cluster.hpp"
#include "scenarios/files/instant_columns.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/files/yaml.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

using FaultsByNode = std::map<std::string, std::vector<Fault>>;

bool is_json(const std::string& text) { return text.find_first_not_of(" \t\n") == text.find_first_of("[{"); }

const Node& member(const Node& block, const char* name) {
  const Node* found = block.is_block() ? block.find(name) : nullptr;
  if (found == nullptr) block.refuse(fmt::format("the key '{}' is missing; add it", name));
  return *found;
}

/// Dates and Unix times count from long before a trace, which then starts with its first event.
Seconds origin_for(Seconds first) { return first > 20 * kYear ? first : Seconds(); }

/// A bare number counts in `unit`.
Seconds time_in(const Node& cell, Seconds unit) {
  return parse_bare_number(cell.text) ? codec::Number{0, 1e5 * kYear / unit}.read(cell) * unit
                                      : codec::TimeOrZero::read(cell);
}

Seconds required_instant(InstantColumns& instants, const DataTable& table, const DataTable::Row& row,
                         std::string_view column) {
  const Node cell = table.required(row, column);
  const std::optional<Seconds> time = instants.read(row, *table.place_of(column));
  if (!time || *time < Seconds()) codec::refuse_value(cell, "a date, or a time from 0 on");
  return *time;
}

/// Bare numbers are days, unless no fleet could have such a trace. `latest` is the cell of its last fault.
void check_are_days(const FaultsByNode& faults, const Node& latest) {
  Seconds last;
  std::vector<Seconds> repairs;
  for (const auto& [node, own] : faults) {
    for (const Fault& fault : own) {
      last = std::max(last, fault.at + fault.repair.value_or(Seconds()));
      if (fault.repair) repairs.push_back(*fault.repair);
    }
  }
  std::ranges::sort(repairs);
  const bool slow_repairs = !repairs.empty() && repairs[(repairs.size() - 1) / 2] > 30 * kDay;
  if (last <= 3 * kYear && !slow_repairs) return;
  latest.refuse(fmt::format(
      "{} has no unit, and in days {}; give reliability.trace.time_unit, such as '1 s', '1 h' or '1 d'",
      latest.text,
      slow_repairs ? "most repairs would take over a month" : "the trace would last over 3 years"));
}

// A fault may start on a node that is down already, so an end belongs to the oldest that is open.
FaultsByNode faults_in(const Node& events, const FaultTrace& settings) {
  if (!events.is_list())
    codec::refuse_value(events, "a list of events, each with node_id, event_time and event_type");
  std::vector<std::pair<Seconds, const Node*>> in_order;
  in_order.reserve(events.children.size());
  for (const Node& event : events.children)
    in_order.emplace_back(time_in(member(event, "event_time"), settings.time_unit.value_or(kDay)), &event);
  std::ranges::stable_sort(in_order, {}, &std::pair<Seconds, const Node*>::first);
  FaultsByNode faults;

  for (const auto& [time, event] : in_order) {
    const std::string node = codec::Text().read(member(*event, "node_id"));
    std::vector<Fault>& own = faults[node];
    const bool starts = codec::Word{{"fault_start", "fault_end"}}.index(member(*event, "event_type")) == 0;
    if (starts) own.push_back({.at = time});
    const auto open = std::ranges::find_if(own, [](const Fault& fault) { return !fault.repair; });
    if (!starts && open != own.end()) open->repair = time - open->at;
  }
  if (settings.time_unit || in_order.empty()) return faults;
  if (const Node& latest = member(*in_order.back().second, "event_time"); parse_bare_number(latest.text))
    check_are_days(faults, latest);
  return faults;
}

DataTable fault_table(const std::string& text, const std::string& file) {
  const Field start{"start", CellType::time, "start_time started fault_start failed_at"};
  DataTable table(text, file, start.names());
  table.recognise({start,
                   {"node", CellType::label, "node_id node_name host hostname", "", Precedence::listed},
                   {"end", CellType::time, "end_time ended fault_end repaired_at",
                    "stop* finish* repaired* recover* resolved*"},
                   {"duration", CellType::time, "downtime repair repair_time"}});
  return table;
}

FaultsByNode faults_in(const DataTable& table, const FaultTrace& settings) {
  InstantColumns instants(table, {"start", "end"},
                          {"reliability.trace", settings.time_unit, settings.date_order}, kDay);
  FaultsByNode faults;
  std::map<Seconds, const DataTable::Row*> by_start;
  for (const DataTable::Row& row : table.rows()) {
    Fault fault{.at = required_instant(instants, table, row, "start")};
    if (const std::optional<Node> end = table.cell(row, "end"); end && !says_nothing(end->text)) {
      fault.repair = required_instant(instants, table, row, "end") - fault.at;
      if (*fault.repair < Seconds()) codec::refuse_value(*end, "a time that is not before the start");
    } else if (const std::optional<Node> duration = table.cell(row, "duration")) {
      const std::optional<double> unit = table.unit(*table.place_of("duration"));
      if (!unit && !settings.time_unit && !instants.first_bare() && parse_bare_number(duration->text))
        duration->refuse(
            fmt::format("{} has no unit; give reliability.trace.time_unit, such as '1 h'", duration->text));
      fault.repair = time_in(*duration, unit ? Seconds(*unit) : settings.time_unit.value_or(kDay));
    }
    faults[table.required(row, "node").text].push_back(fault);
    by_start.emplace(fault.at, &row);
  }
  const std::optional<Node>& bare = instants.first_bare();
  if (bare && instants.has_other_unit())
    bare->refuse(fmt::format(
        "{} has no unit, though other times have one; add it, or give reliability.trace.time_unit",
        bare->text));
  if (bare) check_are_days(faults, table.required(*by_start.rbegin()->second, "start"));
  return faults;
}

void count_from_origin(FaultsByNode& faults) {
  Seconds first = kNever;
  for (const auto& [node, own] : faults) {
    for (const Fault& fault : own) first = std::min(first, fault.at);
  }
  for (auto& [node, own] : faults) {
    for (Fault& fault : own) fault.at -= origin_for(first);
  }
}

/// Of changes at one time, the last counts.
RecordedCapacity capacity_of(const std::map<Seconds, int>& counts, Seconds span, const Node& path) {
  if (counts.empty())
    path.refuse(fmt::format("{} has no capacity at any time; check the file", path.quoted()));
  RecordedCapacity capacity{{{Seconds(), 0}}, span};
  for (const auto& [time, nodes] : counts) {
    if (time == Seconds()) capacity.changes.front().nodes = nodes;
    if (nodes != capacity.changes.back().nodes) capacity.changes.push_back({time, nodes});
  }
  return capacity;
}

/// Such a trace does not say how long its last count held, so that gets the mean.
RecordedCapacity capacity_until_last(const std::map<Seconds, int>& recorded, const Node& path) {
  std::map<Seconds, int> counts;
  for (const auto& [time, nodes] : recorded)
    counts.emplace(time - origin_for(recorded.begin()->first), nodes);
  const auto gaps = static_cast<double>(counts.size()) - 1;
  return capacity_of(counts, gaps > 0 ? counts.rbegin()->first * (1 + 1 / gaps) : kYear, path);
}

RecordedCapacity read_skypilot(const Node& document, const Node& path) {
  const Seconds tick(codec::Number{1e-3, 1e9}.read(member(member(document, "metadata"), "gap_seconds")));
  std::map<Seconds, int> counts;
  for (const int nodes : codec::ListOf{codec::Count{0, kMostGpus}}.read(member(document, "data")))
    counts.emplace(tick * static_cast<double>(counts.size()), nodes);
  return capacity_of(counts, tick * static_cast<double>(counts.size()), path);
}

Field spot_time() { return {"time", CellType::time, "timestamp date datetime"}; }

/// Nodes that are added and removed.
RecordedCapacity read_bamboo(const DataTable& table, const TimeKeys& keys, const Node& path) {
  InstantColumns instants(table, {"time"}, keys, std::nullopt);
  std::multimap<Seconds, const DataTable::Row*> events;
  for (const DataTable::Row& row : table.rows())
    events.emplace(required_instant(instants, table, row, "time"), &row);
  std::set<std::string> present;
  std::map<Seconds, int> counts;
  for (const auto& [time, row] : events) {
    const std::string node = table.required(*row, "node").text;
    if (codec::Word{{"add", "remove"}}.index(table.required(*row, "event")) == 0) {
      present.insert(node);
    } else {
      present.erase(node);
    }
    counts[time] = static_cast<int>(present.size());
  }
  return capacity_until_last(counts, path);
}

RecordedCapacity read_counts(const DataTable& table, const TimeKeys& keys, const Node& path) {
  InstantColumns instants(table, {"time"}, keys, std::nullopt);
  std::map<Seconds, int> counts;
  for (const DataTable::Row& row : table.rows()) {
    const Node zone = table.cell(row, "zone").value_or(Node());
    if (zone.text != table.cell(table.rows().front(), "zone").value_or(Node()).text)
      table.node(row, *table.place_of("zone"))
          .refuse("the rows are of several zones; keep those of one, or add them up");
    const bool at_zero = parse_number(table.required(row, "time").text) == 0;
    counts[at_zero ? Seconds() : required_instant(instants, table, row, "time")] =
        codec::Count{0, kMostGpus}.read(table.required(row, "nodes"));
  }
  return capacity_until_last(counts, path);
}

}  // namespace

RecordedFaults read_fault_trace(const Node& path, const FaultTrace& settings) {
  const std::string file = path_named_by(path).string();
  const std::string text = read_text(file, kMostTableBytes, path.place);
  FaultsByNode by_node = is_json(text) ? faults_in(parse_yaml(text, file), settings)
                                       : faults_in(fault_table(text, file), settings);
  count_from_origin(by_node);
  RecordedFaults recorded;
  for (auto& [name, faults] : by_node) {
    std::ranges::stable_sort(faults, {}, &Fault::at);
    for (const Fault& fault : faults)
      recorded.span = std::max(recorded.span, fault.at + fault.repair.value_or(Seconds()));
    recorded.count += static_cast<int>(faults.size());
    if (!faults.empty()) recorded.by_node.push_back(std::move(faults));
  }
  if (recorded.span == Seconds())
    path.refuse(
        fmt::format("{} has no fault that starts or ends after time 0; check the file", path.quoted()));
  return recorded;
}

RecordedCapacity read_spot_trace(const Node& path, const Spot& settings) {
  const std::string file = path_named_by(path).string();
  const std::string text = read_text(file, kMostTableBytes, path.place);
  if (is_json(text)) return read_skypilot(parse_yaml(text, file), path);
  TimeKeys keys{"reliability.spot", settings.time_unit, settings.date_order};
  const std::vector<Field> event_fields{
      spot_time(), {"event", CellType::label, "action"}, {"node", CellType::label, "node_id"}};
  // Bamboo's own files have no header, and count milliseconds.
  std::optional<DataTable> events =
      DataTable::without_header(text, file, {"time", "event", "node"}, {"add", "remove", "event", "action"});
  if (events) {
    const DataTable::Row first = events->rows().front();
    const bool headed =
        std::ranges::count(first.cells, "add") + std::ranges::count(first.cells, "remove") == 0;
    if (headed) events.emplace(text, file, event_fields[1].names());
    if (!headed && !keys.unit) keys.unit = kMillisecond;
    if (!events->has("nodes")) {
      events->recognise(event_fields);
      return read_bamboo(*events, keys, path);
    }
  }
  const Field nodes{"nodes", CellType::whole, "available_nodes node_count"};
  DataTable table(text, file, nodes.names());
  table.recognise(
      {spot_time(), nodes, {"zone", CellType::label, "availability_zone region", "", Precedence::listed}});
  return read_counts(table, keys, path);
}

}  // namespace rehearse
