#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/importers/benchmarks.hpp"

// The parts of the reader of nccl-tests logs.
namespace rehearse::nccl_tests {

/// A line under "Using devices".
struct Rank {
  int line = 0;
  std::string group;  ///< Its communicator, under NCCL_TESTS_SPLIT.
  std::string host;
  std::string slot;  ///< The device's index and bus.
  std::string device;
};

/// One size, out of place if that was timed.
struct TimedSize {
  Bytes size;
  Seconds time;
  Bandwidth bus_bandwidth;
};

/// What the rows have under `redop`.
enum class Reduction : std::uint8_t { no_column, blank, none, named };

/// One table of results, with what the log says around it.
struct Sweep {
  Place place;          ///< Of its header.
  std::string program;  ///< As newer releases name themselves.
  std::string command;  ///< A program on some other line above the table.
  std::vector<Rank> ranks;
  Reduction reduction = Reduction::no_column;
  bool rooted = false;
  bool checked = false;  ///< Whether results were validated out of place.
  bool checked_in_place = false;
  std::vector<TimedSize> points;
};

std::vector<Sweep> sweeps_of(const std::string& text, const std::string& file);

struct TestProgram {
  std::string name;                      ///< Without `_perf`.
  std::string operation;                 ///< As notes call it.
  std::optional<Collective> collective;  ///< Empty if no constant describes it.
};

/// The program that printed the table, among so many ranks. `alone` says that the log has no other table, so
/// that the file's name may be meant for it. Refuses a table that more than one could have printed.
TestProgram program_of(const Sweep& sweep, int ranks, bool alone);

/// Fills in the series' nodes, GPUs and communicators.
void place_ranks(const Sweep& sweep, const Catalogue& catalogue, BenchmarkSeries& series);

/// As `8 x 400 Gb/s roce`.
std::string describe(const Nic& nic);

/// What is known of the links between the nodes of a log.
struct NetworkEvidence {
  std::optional<Nic> given;    ///< By `--nic`.
  std::vector<NicKind> kinds;  ///< Without NCCL's debug lines, any kind of RDMA. The rest are by those lines.
  std::optional<bool> nvlink_between_nodes;
  std::optional<int> gpus_in_domain;
  std::optional<int> nics;
  bool peer_access = true;  ///< Between the GPUs of a node.
};

NetworkEvidence evidence_in(const std::string& text, const std::string& file,
                            const std::optional<Nic>& given);

/// Gives series of the same nodes the NVLink domains and the NICs that can carry all of their bandwidths.
/// Refuses links that cannot.
void connect_nodes(const std::vector<BenchmarkSeries*>& alike, const NetworkEvidence& evidence,
                   const Catalogue& catalogue);

/// The largest share of their line rates that the series shows the links to reach.
struct LinkLoads {
  double scale_up = 0;
  double network = 0;
};
LinkLoads loads_of(const BenchmarkSeries& series);

}  // namespace rehearse::nccl_tests
