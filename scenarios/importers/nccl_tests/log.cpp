#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "scenarios/importers/nccl_tests/nccl_tests.hpp"

namespace rehearse {
namespace nccl_tests {
namespace {

/// A table of the log, as a benchmark.
struct Table {
  std::string operation;
  BenchmarkSeries series;
};

/// Empty if no constant describes the program. A scatter or a gather loads links as one rank's all-to-all
/// does, spread over all the NICs of the root's node.
std::optional<Table> table_of(const Sweep& sweep, bool alone, const Catalogue& catalogue, Notes& notes) {
  BenchmarkSeries series{.kind = "collectives", .from_log = true};
  place_ranks(sweep, catalogue, series);
  const Pool& pool = series.pool;
  const Group& group = series.groups.front();
  const TestProgram program = program_of(sweep, static_cast<int>(group.size()), alone);
  series.name = fmt::format("{}:{} {} on {} x {} {}", sweep.place.file, sweep.place.line, program.operation,
                            pool.nodes, pool.gpus_per_node, pool.gpu.name);
  if (series.groups.size() > 1)
    series.name += fmt::format(", in {} communicators of {}", series.groups.size(), group.size());
  if (!program.collective) {
    notes.push_back(fmt::format("Left out {}, which no constant describes.", series.name));
    return std::nullopt;
  }
  const auto beside_root =
      std::ranges::count_if(group, [&pool](int gpu) { return gpu < pool.gpus_per_node; });
  const bool spread =
      sweep.rooted && program.collective == Collective::all_to_all && beside_root < std::ssize(group);
  for (const TimedSize& point : sweep.points)
    series.points.push_back(
        {CollectiveCall{*program.collective,
                        point.size / (spread ? static_cast<double>(std::max(1L, beside_root)) : 1.0)},
         point.time});
  return Table{program.operation, std::move(series)};
}

/// Sends share their constant with all-to-alls. But in a large communicator NCCL gives each peer few
/// channels, which slows a send to one peer and not the all-to-all that fills the same NICs.
bool is_short_of_channels(const Table& send, const std::vector<Table>& tables) {
  return send.operation == "send" && std::ranges::any_of(tables, [&send](const Table& other) {
           return other.operation == "all_to_all" && other.series.groups == send.series.groups &&
                  loads_of(other.series).network > 2 * loads_of(send.series).network;
         });
}

std::string links_of(const BenchmarkSeries& series, bool nic_given) {
  const Pool& pool = series.pool;
  if (span_of(series).domains == 1) {
    const char* const inside = pool.scale_up_nodes > 1 ? ", in one NVLink domain" : "";
    return fmt::format("{}{}", pool.gpu.nvlink ? inside : ", over PCIe",
                       nic_given ? "; no traffic takes the NICs, so --nic has no effect" : "");
  }
  return fmt::format(", with {} in a node{}{}", describe(*pool.nic),
                     nic_given ? "" : " (assumed: the log does not say; correct it with --nic)",
                     pool.scale_up_nodes > 1
                         ? fmt::format(", and NVLink domains of {} nodes (assumed)", pool.scale_up_nodes)
                         : "");
}

Benchmarks read_log(const std::string& text, const std::string& file, const std::optional<Nic>& nic,
                    const Catalogue& catalogue) {
  Benchmarks benchmarks;
  const std::vector<Sweep> sweeps = sweeps_of(text, file);
  std::vector<Table> tables;
  for (const Sweep& sweep : sweeps) {
    if (std::optional<Table> table = table_of(sweep, sweeps.size() == 1, catalogue, benchmarks.notes))
      tables.push_back(std::move(*table));
  }
  const NetworkEvidence evidence = evidence_in(text, file, nic);
  std::map<std::tuple<std::string, int, int>, std::vector<BenchmarkSeries*>> by_system;
  for (auto& [operation, series] : tables)
    by_system[{series.pool.gpu.name, series.pool.nodes, series.pool.gpus_per_node}].push_back(&series);
  for (const auto& [system, alike] : by_system) connect_nodes(alike, evidence, catalogue);

  for (const Table& table : tables) {
    const BenchmarkSeries& series = table.series;
    if (is_short_of_channels(table, tables)) {
      benchmarks.notes.push_back(
          fmt::format("Left out {}: it reaches under half of the all-to-all's rate on a NIC, so NCCL's "
                      "channels limit it, and not the link.",
                      series.name));
      continue;
    }
    benchmarks.notes.push_back(fmt::format("Read {}{}.", series.name, links_of(series, nic.has_value())));
    benchmarks.series.push_back(series);
    for (std::size_t kind = 1; kind < evidence.kinds.size() && span_of(series).domains > 1; ++kind)
      benchmarks.series.emplace_back(series).pool.nic->kind = evidence.kinds[kind];
  }
  return benchmarks;
}

}  // namespace
}  // namespace nccl_tests

bool is_nccl_tests_log(const std::string& text) {
  return text.find("algbw") != std::string::npos && text.find("busbw") != std::string::npos;
}

Benchmarks read_nccl_tests_log(const std::string& text, const std::string& file,
                               const std::optional<Nic>& nic, const Catalogue& catalogue) {
  Benchmarks benchmarks = nccl_tests::read_log(as_typed(text), file, nic, catalogue);
  if (benchmarks.series.empty() && benchmarks.notes.empty())
    throw InputError({.file = file},
                     "found no results in this nccl-tests log; give the output of a finished run");
  return benchmarks;
}

}  // namespace rehearse
