#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/importers/nccl_tests/nccl_tests.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::nccl_tests {
namespace {

using Alike = std::vector<BenchmarkSeries*>;

/// Line rates are nominal, and logs round their times.
constexpr double kFullLoad = 1.02;

/// A collective of this size is bound by bandwidth.
constexpr Bytes kLarge{256e6};

bool is_all_reduce(const BenchmarkSeries& series) {
  return std::get<CollectiveCall>(series.points.front().call).collective == Collective::all_reduce;
}

/// A switch that reduces, by NVLink SHARP or InfiniBand's, spares each link up to half of its traffic.
double gain_in_switches(const BenchmarkSeries& series) { return is_all_reduce(series) ? 2 : 1; }

/// A number of the catalogue's first node type with this GPU.
int usual_in_node(const Pool& pool, const char* key, int otherwise, const Catalogue& catalogue) {
  for (const std::string& name : catalogue.names(Shelf::nodes)) {
    const std::optional<Node> node = node_with_gpu(name, pool.gpu.name, catalogue);
    if (node) return node->find(key) != nullptr ? codec::Count{}.read(*node->find(key)) : otherwise;
  }
  return otherwise;
}

/// Gives all the series these links, and returns the one that loads the NICs most.
const BenchmarkSeries& busiest_with(const Alike& alike, const Nic& nic, int domain) {
  for (BenchmarkSeries* series : alike) {
    series->pool.nic = nic;
    series->pool.scale_up_nodes = domain;
  }
  return *std::ranges::max(alike, {},
                           [](const BenchmarkSeries* series) { return loads_of(*series).network; });
}

bool carries(const Alike& alike, const Nic& nic, int domain) {
  return loads_of(busiest_with(alike, nic, domain)).network <= kFullLoad;
}

/// The nodes in one NVLink domain. Nodes of a kind that comes in racks share one, unless they are no faster
/// than their NICs at sizes that would show it.
int domain_of(const Alike& alike, const Nic& nic, const NetworkEvidence& evidence,
              const Catalogue& catalogue) {
  constexpr double kBusy = 0.5;
  const Pool& pool = alike.front()->pool;
  int domain = std::min(pool.nodes, usual_in_node(pool, "scale_up_nodes", 1, catalogue));
  if (evidence.gpus_in_domain)
    domain = std::clamp(*evidence.gpus_in_domain / pool.gpus_per_node, 1, pool.nodes);
  while (pool.nodes % domain != 0) --domain;
  if (evidence.nvlink_between_nodes) return *evidence.nvlink_between_nodes ? domain : 1;
  const BenchmarkSeries& busiest = busiest_with(alike, nic, 1);
  const double load = loads_of(busiest).network;
  const bool large = std::get<CollectiveCall>(busiest.points.back().call).size >= kLarge;
  return load <= kFullLoad && (large || load > kBusy) ? 1 : domain;
}

/// The ranks of a node that is used in part have only the NICs beside their GPUs.
Nic share_of_ranks(Nic nic, const Pool& pool, const Catalogue& catalogue) {
  const int gpus = usual_in_node(pool, "gpus_per_node", pool.gpus_per_node, catalogue);
  nic.count = std::min(nic.count, std::max(pool.gpus_per_node, nic.count * pool.gpus_per_node / gpus));
  return nic;
}

[[noreturn]] void refuse_links(const BenchmarkSeries& series, double load, const std::string& links,
                               const char* remedy) {
  throw InputError(
      {}, fmt::format("{} is {:.2f} times as fast as {} can carry; {}", series.name, load, links, remedy));
}

void use_given_nics(const Alike& alike, const Nic& given, int domain, const Catalogue& catalogue) {
  if (carries(alike, share_of_ranks(given, alike.front()->pool, catalogue), domain)) return;
  busiest_with(alike, given, domain);
  for (const BenchmarkSeries* series : alike) {
    if (const double load = loads_of(*series).network; load > kFullLoad * gain_in_switches(*series))
      refuse_links(*series, load, "the NICs of --nic", "correct their count or their rate");
  }
}

/// Slower NICs, or a fault of the usual ones: the two would give profiles that differ by as much.
/// A single rank may leave its NIC that idle in any case.
void refuse_idle_links(const Alike& alike, const Nic& nic) {
  constexpr double kIdle = 0.3;
  const BenchmarkSeries* ring = nullptr;
  for (const BenchmarkSeries* series : alike) {
    const auto [scale_up, network] = loads_of(*series);
    if (std::max(scale_up, network) >= kIdle) return;
    const auto& [collective, size] = std::get<CollectiveCall>(series->points.back().call);
    const bool direct = collective == Collective::all_to_all || collective == Collective::send;
    if (!direct && size >= kLarge && network > 0 && series->pool.gpus_per_node > 1) ring = series;
  }
  if (ring != nullptr)
    throw InputError(
        {},
        fmt::format("{} would use only {:.0f}% of the usual {}, and the log does not give the rate; give its "
                    "NICs with --nic",
                    ring->name, 100 * loads_of(*ring).network, describe(nic)));
}

/// Each generation of NICs doubles the rate.
void assume_nics(const Alike& alike, Nic nic, int most_nics, int domain) {
  constexpr double kUsualGainOfSharp = 1.3;
  const BenchmarkSeries& busiest = busiest_with(alike, nic, domain);
  const double load = loads_of(busiest).network;
  if (load <= kFullLoad) return refuse_idle_links(alike, nic);
  if (is_all_reduce(busiest) && span_of(busiest).domains > 2 && load < kUsualGainOfSharp)
    refuse_links(busiest, load, describe(nic),
                 "the NICs may be faster, or the switches may reduce, so give --nic");
  const double faster = std::exp2(std::ceil(std::log2(load / kFullLoad)));
  const Nic split = nics_for(nic.kind, nic.rate * nic.count * faster, most_nics);
  nic.rate = nic.rate * faster;
  if (!carries(alike, split, domain)) busiest_with(alike, nic, domain);
}

}  // namespace

std::string describe(const Nic& nic) {
  return fmt::format("{} x {:g} Gb/s {}", nic.count, 8 * (nic.rate / kGBps), name_of(nic.kind));
}

LinkLoads loads_of(const BenchmarkSeries& series) {
  PoolConstants ideal;
  for (LinkConstants* link :
       {static_cast<LinkConstants*>(&ideal.scale_up), static_cast<LinkConstants*>(&ideal.network)})
    *link = {.efficiency = 1, .small_efficiency = 1, .all_reduce_gain = 1, .all_to_all_gain = 1};
  const Span span = span_of(series);
  LinkLoads loads;
  for (const Timed& point : series.points) {
    const auto& [collective, size] = std::get<CollectiveCall>(point.call);
    const Traffic traffic = traffic_of(collective, size, span, ideal);
    loads.scale_up = std::max(loads.scale_up, traffic.scale_up / span.scale_up_rate / point.time);
    loads.network = std::max(loads.network, traffic.network / span.network_rate / point.time);
  }
  return loads;
}

void connect_nodes(const Alike& alike, const NetworkEvidence& evidence, const Catalogue& catalogue) {
  if (const Pool& pool = alike.front()->pool; pool.nodes > 1) {
    const NicKind kind = evidence.kinds.front();
    const Bandwidth rate =
        usual_network_rate(pool.gpu.name, pool.gpus_per_node,
                           evidence.kinds.size() == 1 ? std::optional(kind) : std::nullopt, catalogue);
    Nic nic = evidence.given.value_or(nics_for(kind, rate, pool.gpus_per_node));
    const bool listed = evidence.nics && pool.gpus_per_node % *evidence.nics == 0;
    if (listed) nic.count = std::min(nic.count, *evidence.nics);
    const int domain = domain_of(alike, nic, evidence, catalogue);
    evidence.given ? use_given_nics(alike, nic, domain, catalogue)
                   : assume_nics(alike, nic, listed ? *evidence.nics : pool.gpus_per_node, domain);
  }
  for (const BenchmarkSeries* series : alike) {
    const Gpu& gpu = series->pool.gpu;
    if (gpu.nvlink && series->pool.gpus_per_node > 1 && !evidence.peer_access)
      throw InputError(
          {}, fmt::format("{} went through host memory, and not NVLink; measure without NCCL_P2P_DISABLE",
                          series->name));
    if (const double load = loads_of(*series).scale_up; load > kFullLoad * gain_in_switches(*series))
      refuse_links(*series, load, fmt::format("the {} of {}", gpu.nvlink ? "NVLink" : "PCIe link", gpu.name),
                   "add the GPU with its nvlink through REHEARSE_CATALOGUE");
  }
}

}  // namespace rehearse::nccl_tests
