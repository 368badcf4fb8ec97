#include <boost/algorithm/string/join.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <map>
#include <set>
#include <sstream>

#include "scenarios/importers/benchmarks.hpp"
#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

using Words = std::vector<std::string>;

/// The words of a line, without what MPI or `srun -l` puts before them.
Words words_of_log_line(std::string line) {
  if (const std::size_t tag = line.find("<stdout>:"); tag != std::string::npos)
    line.erase(0, line.find(':', tag) + 1);
  std::istringstream stream(line);
  Words words{std::istream_iterator<std::string>(stream), {}};
  if (!words.empty() && words.front().ends_with(':')) words.erase(words.begin());
  return words;
}

struct Point {
  Bytes size;
  Seconds time;
  double bus_over_algorithm = 0;
};

/// One table of results, with the devices listed above it.
struct Sweep {
  int line = 0;
  std::string program;
  std::map<std::string, std::string> host_of_rank;
  std::string device;
  Words columns;
  bool reduces = false;
  bool rooted = false;
  std::vector<Point> points;
};

// `#  Rank  0 Group  0 Pid  77184 on node00 device  0 [0x10] NVIDIA A100-SXM4-40GB`
void read_device(const Words& words, Sweep& sweep) {
  const auto on = std::ranges::find(words, "on");
  if (words.end() - on < 6) return;
  sweep.host_of_rank[words[2]] = on[1];
  sweep.device = boost::join(Words(on + 5, words.end()), " ");
}

/// Of a column that appears twice, the first is out of place. Old versions leave `redop` blank in some rows.
void read_point(const Words& words, Sweep& sweep) {
  const auto index_of = [&](const char* name) {
    return std::ranges::find(sweep.columns, name) - sweep.columns.begin();
  };
  const auto missing = std::ssize(sweep.columns) - std::ssize(words);
  if (missing < 0 || missing > 1 || !parse_number(words.front())) return;
  const auto number = [&](const char* name) {
    const auto index = index_of(name) - missing;
    return index >= 0 && index < std::ssize(words) ? parse_number(words[index]) : std::nullopt;
  };
  const double size = parse_number(words.front()).value_or(0);
  const double time = number("time").value_or(0);
  const double algorithm = number("algbw").value_or(0);
  if (size <= 0 || time <= 0 || !number("busbw")) return;
  sweep.reduces = missing == 0 && index_of("redop") < std::ssize(words) && words[index_of("redop")] != "none";
  sweep.rooted = number("root").value_or(-1) >= 0;
  sweep.points.push_back(
      {Bytes(size), time * kMicrosecond, algorithm > 0 ? number("busbw").value_or(0) / algorithm : 0});
}

std::vector<Sweep> sweeps_of(const std::string& text) {
  std::vector<Sweep> sweeps(1);
  std::istringstream lines(text);
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const Words words = words_of_log_line(line);
    if (words.size() < 3) continue;
    const auto program = std::ranges::find_if(
        words, [](const std::string& word) { return word.find("_perf") != std::string::npos; });
    const bool header = words[0] == "#" && words[1] == "size";
    const bool device = words[0] == "#" && words[1] == "Rank";
    if ((header || device || program != words.end()) && !sweeps.back().points.empty()) {
      sweeps.push_back(header
                           ? Sweep{.host_of_rank = sweeps.back().host_of_rank, .device = sweeps.back().device}
                           : Sweep());
    }
    Sweep& sweep = sweeps.back();
    if (program != words.end()) sweep.program = *program;
    if (device) read_device(words, sweep);
    if (header) {
      sweep.columns.assign(words.begin() + 1, words.end());
      sweep.line = number;
    } else if (!sweep.columns.empty()) {
      read_point(words, sweep);
    }
  }
  std::erase_if(sweeps, [](const Sweep& sweep) { return sweep.points.empty(); });
  return sweeps;
}

/// The table does not name its collective. The ratio of bus to algorithm bandwidth narrows it down.
std::string collective_of(const Sweep& sweep, double ranks) {
  const double ratio = std::ranges::max(sweep.points, {}, &Point::size).bus_over_algorithm;
  const double share = (ranks - 1) / ranks;
  const auto named = [&](const char* name) { return sweep.program.find(name) != std::string::npos; };
  if (named("sendrecv")) return "send";
  if (sweep.rooted) return std::abs(ratio - 1) < std::abs(ratio - share) ? "broadcast" : "scatter";
  if (ratio > 1.5 * share) return "all_reduce";
  if (sweep.reduces) return "reduce_scatter";
  return named("alltoall") ? "all_to_all" : "all_gather";
}

/// The kinds that the log's network may be. Without NCCL's debug lines, it may be any kind of RDMA.
std::vector<NicKind> network_kinds(const std::string& text) {
  const auto says = [&](const char* phrase) { return text.find(phrase) != std::string::npos; };
  if (says("Provider is efa") || says("AWS Libfabric")) return {NicKind::efa};
  if (says("Using network Socket")) return {NicKind::ethernet};
  if (says("/RoCE")) return {NicKind::roce};
  if (says("/IB ") || says("/IB/SHARP")) return {NicKind::infiniband};
  return {NicKind::rdma, NicKind::infiniband, NicKind::roce};
}

Pool pool_of(const Sweep& sweep, const Place& place, const Catalogue& catalogue) {
  std::set<std::string> hosts;
  for (const auto& [rank, host] : sweep.host_of_rank) hosts.insert(host);
  if (sweep.host_of_rank.size() < 2 || sweep.host_of_rank.size() % hosts.size() != 0) {
    throw InputError(place,
                     "the 'Rank' lines above this table must list two or more GPUs, the same number on each "
                     "node; give the whole log");
  }
  const std::optional<std::string> gpu = match_gpu(sweep.device, catalogue);
  if (!gpu)
    throw InputError(
        place,
        fmt::format("the GPU '{}' is not in the catalogue; add it through REHEARSE_CATALOGUE", sweep.device));
  return {.nodes = static_cast<int>(hosts.size()),
          .gpu = gpu_keys().read(catalogue.entry(Shelf::gpus, Node::scalar(*gpu))),
          .gpus_per_node = static_cast<int>(sweep.host_of_rank.size() / hosts.size())};
}

// A scatter or a gather loads links as one rank's all-to-all does, spread over all the NICs of the root's
// node.
BenchmarkSeries series_of(const Sweep& sweep, const Pool& pool, const std::string& file) {
  const std::string op = collective_of(sweep, pool.gpus());
  const bool scatter = op == "scatter";
  const Collective collective =
      scatter ? Collective::all_to_all : codec::Choice<Collective>{}.read(Node::scalar(op));
  const double share = scatter && pool.nodes > 1 ? 1.0 / pool.gpus_per_node : 1;
  BenchmarkSeries series{"collectives",
                         fmt::format("{}:{} {} on {} x {} {}", file, sweep.line, op, pool.nodes,
                                     pool.gpus_per_node, pool.gpu.name),
                         pool,
                         {}};
  for (const Point& point : sweep.points)
    series.points.push_back({CollectiveCall{collective, point.size * share}, point.time});
  return series;
}

}  // namespace

bool is_nccl_tests_log(const std::string& text) {
  return text.find("algbw") != std::string::npos && text.find("busbw") != std::string::npos;
}

Benchmarks read_nccl_tests_log(const std::string& text, const std::string& file,
                               const std::optional<Nic>& nic, const Catalogue& catalogue) {
  const std::vector<NicKind> kinds = nic ? std::vector{nic->kind} : network_kinds(text);
  Benchmarks benchmarks;
  for (const Sweep& sweep : sweeps_of(as_typed(text))) {
    BenchmarkSeries series = series_of(sweep, pool_of(sweep, {file, sweep.line}, catalogue), file);
    Pool& pool = series.pool;
    if (pool.nodes == 1) {
      benchmarks.notes.push_back(
          fmt::format("Read {}{}.", series.name, nic ? "; on one node, --nic has no effect" : ""));
      benchmarks.series.push_back(series);
      continue;
    }
    const Bandwidth usual = usual_network_rate(pool.gpu.name, pool.gpus_per_node, kinds.front(), catalogue);
    for (const NicKind kind : kinds) {
      pool.nic = nic.value_or(nics_for(kind, usual, pool.gpus_per_node));
      benchmarks.series.push_back(series);
    }
    benchmarks.notes.push_back(
        fmt::format("Read {}, with {} x {:g} Gb/s {} in a node{}.", series.name, pool.nic->count,
                    8 * (pool.nic->rate / kGBps), name_of(kinds.front()),
                    nic ? "" : " (assumed: the log does not say; correct it with --nic)"));
  }
  if (benchmarks.series.empty())
    throw InputError({.file = file},
                     "found no results in this nccl-tests log; give the output of a finished run");
  return benchmarks;
}

}  // namespace rehearse
