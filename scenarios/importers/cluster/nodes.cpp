#include "scenarios/importers/cluster/nodes.hpp"

#include <boost/algorithm/string/split.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "scenarios/files/patterns.hpp"
#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/references.hpp"

namespace rehearse {
namespace {

/// Clouds' types of instance that the catalogue has.
constexpr auto kInstances = std::to_array<std::pair<std::string_view, const char*>>({
    {"*g4dn.12xlarge", "aws-g4dn.12xlarge"},
    {"*g4dn.metal", "aws-g4dn.metal"},
    {"*g5.48xlarge", "aws-g5.48xlarge"},
    {"*g6e.48xlarge", "aws-g6e.48xlarge"},
    {"*p3dn.*", "aws-p3dn"},
    {"*p4d.*", "aws-p4d"},
    {"*p4de.*", "aws-p4de"},
    {"*p5.48xlarge", "aws-p5"},
    {"*p5en.*", "aws-p5en"},
    {"*p6-b200.*", "aws-p6-b200"},
    {"*96asr_v4", "azure-nd-a100-v4"},
    {"*96amsr_[Aa]100_v4", "azure-ndm-a100-v4"},
    {"*96isr_[Hh]100_v5", "azure-nd-h100-v5"},
    {"*96isr_[Hh]200_v5", "azure-nd-h200-v5"},
    {"*96isr_[Mm][Ii]300[Xx]_v5", "azure-nd-mi300x-v5"},
    {"a2-ultragpu-8g", "gcp-a2-ultra"},
    {"a3-highgpu-8g", "gcp-a3-high"},
    {"a3-megagpu-8g", "gcp-a3-mega"},
    {"a3-ultragpu-8g", "gcp-a3-ultra"},
    {"a4-highgpu-8g", "gcp-a4"},
    {"BM.GPU.A100-v2.8", "oci-a100-v2"},
    {"BM.GPU.H100.8", "oci-h100"},
});

/// What each of these has between any two GPUs of a node.
const std::map<int, const char*>& gpus_by_nvlinks() {
  static const std::map<int, const char*> all{{8, "h800"}, {12, "a100"}, {18, "h100"}};
  return all;
}

/// The kinds of GRES name it best, then features, then partitions. Its memory may tell the variant.
std::optional<std::string> gpu_of(const Machine& machine) {
  std::vector<std::string> spellings;
  boost::split(spellings, machine.gpu, [](char letter) { return letter == '|'; });
  const std::string memory =
      machine.gpu_memory ? fmt::format(" {:.0f}gb", std::ceil(*machine.gpu_memory / kGiB / 8) * 8) : "";
  for (const std::string& spelling : spellings) {
    const std::optional<std::string> chip = match_gpu(spelling, standard_catalogue());
    if (!chip) continue;
    const std::string detailed =
        match_gpu(machine.gpu + memory + (machine.nvlinks == 0 ? " pcie" : ""), standard_catalogue())
            .value_or("");
    return detailed.starts_with(chip->substr(0, chip->find('-'))) ? detailed : chip;
  }
  return std::nullopt;
}

/// What nvidia-smi saw on one node holds for all with as many GPUs of that kind, or of none that is named.
void add_sample(const Machine& sample, Machine& machine) {
  const auto chip = [](const Machine& each) {
    return gpu_of(each).value_or("").substr(0, gpu_of(each).value_or("").find('-'));
  };
  if (sample.gpus != machine.gpus || (gpu_of(sample) && gpu_of(machine) && chip(sample) != chip(machine)))
    return;
  if (!sample.gpu.empty()) machine.gpu = sample.gpu;
  if (machine.nics == 0) machine.nics = sample.nics;
  if (sample.gpu_memory) machine.gpu_memory = sample.gpu_memory;
  std::tie(machine.power_limit_w, machine.nvlinks) = std::tie(sample.power_limit_w, sample.nvlinks);
}

Node count_node(std::size_t count) { return Node::scalar(std::to_string(count)); }

/// Nodes that are alike.
struct Kind {
  Machine first;
  std::string gpu;  ///< Its name in the catalogue.
  std::size_t count = 0;
  std::map<std::string, std::size_t> domains;
};

/// Counts nodes by their kind, and by their leaf.
struct Census {
  void add(const Machine& machine, const Machine& sample) {
    unusable += machine.usable ? 0 : 1;
    if (!machine.usable) return;
    const auto [entry, is_new] =
        named.try_emplace({machine.gpu + machine.instance, machine.gpus}, Kind{machine});
    if (is_new) {
      add_sample(sample, entry->second.first);
      entry->second.gpu = gpu_of(entry->second.first).value_or("");
    }
    Kind& kind =
        kinds.try_emplace({entry->second.gpu, machine.gpus, machine.instance}, entry->second).first->second;
    ++kind.count;
    if (machine.memory)
      kind.first.memory = std::min(*machine.memory, kind.first.memory.value_or(*machine.memory));
    if (!machine.domain.empty() && kind.gpu.starts_with("gb")) ++kind.domains[machine.domain];
    const std::string leaf = machine.leaves.empty() ? machine.domain : *machine.leaves.begin();
    if (!leaf.empty()) ++leaves[leaf];
    has_rails = has_rails || machine.leaves.size() > 1;
  }

  std::map<std::tuple<std::string, int, std::string>, Kind> kinds;
  std::map<std::pair<std::string, int>, Kind> named;  ///< By the words for the GPU, which is slow to look up.
  std::map<std::string, std::size_t> leaves;
  bool has_rails = false;
  int unusable = 0;
};

std::size_t largest(const std::map<std::string, std::size_t>& groups) {
  std::size_t most = 0;
  for (const auto& [name, size] : groups) most = std::max(most, size);
  return most;
}

void put_gpu(Machine machine, Node& pool, Notes& assumed) {
  if (!gpu_of(machine) && gpus_by_nvlinks().contains(machine.nvlinks.value_or(0))) {
    machine.gpu = gpus_by_nvlinks().at(machine.nvlinks.value_or(0));
    assumed.push_back(fmt::format(
        "By its {} NVLinks, the GPU is taken for an {}. Add the output of nvidia-smi -q to name it.",
        machine.nvlinks.value_or(0), machine.gpu));
  }
  const std::optional<std::string> name = gpu_of(machine);
  if (!name) return;
  Node gpu = Node::block();
  gpu.put("base", Node::scalar(*name));
  gpu.put("power_cap", Node::scalar(fmt::format("{:g} W", machine.power_limit_w.value_or(0))));
  pool.put("gpu", machine.power_limit_w ? gpu : gpu.children.front());
  const Gpu datasheet = gpu_keys().read(expand_gpu(Node::scalar(*name), standard_catalogue()));
  if (machine.nvlinks == 0 && machine.gpus > 1 && datasheet.nvlink)
    pool.put("scale_up", Node::scalar(fmt::format("{:g} GB/s", datasheet.host_link / kGBps)));
  if (!machine.gpu_memory && matches_any(*name, "?100-*") &&
      !matches_any(machine.gpu, "*[0-9][0-9][Gg]* *sxm* *pcie*"))
    assumed.push_back(fmt::format("The files name only the chip, so the GPU is taken for {}.", *name));

  const Nic usual =
      nics_for(NicKind::rdma, usual_network_rate(*name, machine.gpus, std::nullopt, standard_catalogue()),
               machine.gpus);
  const int count = machine.nics > 0 ? machine.nics : usual.count;
  const double gbps =
      machine.nic_kind == "efa" ? 100 : 8 * (usual.rate / kGBps) * std::min(1.0, 1.0 * usual.count / count);
  Node& nic = pool.put("nic", Node::block());
  nic.put("kind", Node::scalar(machine.nic_kind.empty() ? "rdma" : machine.nic_kind));
  nic.put("count", count_node(count));
  nic.put("rate", Node::scalar(fmt::format("{:g} Gb/s", gbps)));
  assumed.push_back(
      fmt::format("The files do not give the NICs' {}, so nodes with {} have {} of {:g} Gb/s, as is usual. "
                  "Change that with --set cluster.pools.NAME.nic=...",
                  machine.nics > 0 ? "rate" : "count and rate", *name, count, gbps));
}

Node pool_of(const Kind& kind, const std::string& name, Notes& assumed) {
  const Machine& machine = kind.first;
  Node pool = Node::block();
  pool.put("name", Node::scalar(name));
  pool.put("nodes", count_node(kind.count));
  const auto* const type = std::ranges::find_if(
      kInstances, [&](const auto& each) { return matches_any(machine.instance, each.first); });
  if (type != kInstances.end()) pool.put("node", Node::scalar(type->second));
  if (type == kInstances.end()) put_gpu(machine, pool, assumed);
  pool.put("gpus_per_node", count_node(machine.gpus));
  if (largest(kind.domains) > 1) pool.put("scale_up_nodes", count_node(largest(kind.domains)));
  if (machine.memory)
    pool.put("host", Node::block())
        .put("memory", Node::scalar(fmt::format("{:.0f} GiB", *machine.memory / kGiB)));
  return pool;
}

/// A node on several leaves has a rail for each.
void put_fabric(const std::map<std::string, std::size_t>& leaves, bool has_rails, Node& cluster,
                Notes& assumed) {
  if (leaves.size() < 2) return;
  Node& fabric = cluster.put("fabric", Node::block());
  fabric.put("kind", Node::scalar(has_rails ? "rail" : "fat-tree"));
  fabric.put("nodes_per_leaf", count_node(largest(leaves)));
  assumed.emplace_back(
      "The files do not count the switches' uplinks, so the fabric is non-blocking. Change that with --set "
      "cluster.fabric.oversubscription=N.");
  if (std::ranges::count_if(leaves, [&](const auto& leaf) { return leaf.second != largest(leaves); }) > 1)
    assumed.push_back(
        fmt::format("Leaves have unlike numbers of nodes; here all have the most, {}.", largest(leaves)));
}

Inventory inventory_of(std::span<const JobFile> files) {
  Inventory inventory;
  for (const JobFile& file : files)
    read_kubernetes(file, &inventory) || read_nvidia_smi(file, &inventory) || read_slurm(file, &inventory);
  if (inventory.machines.empty() && inventory.sample.gpus > 0) {
    if (inventory.wiring.empty()) inventory.machines["this"] = inventory.sample;
    for (const auto& [host, wired] : inventory.wiring) inventory.machines[host] = inventory.sample;
  }
  for (const auto& [host, wired] : inventory.wiring) {
    const auto machine = inventory.machines.find(host);
    if (machine == inventory.machines.end()) continue;
    machine->second.leaves.insert(wired.leaves.begin(), wired.leaves.end());
    if (!wired.domain.empty()) machine->second.domain = wired.domain;
  }
  return inventory;
}

}  // namespace

bool describes_nodes(const std::string& text) {
  const JobFile file{"", text};
  return read_kubernetes(file, nullptr) || read_nvidia_smi(file, nullptr) || read_slurm(file, nullptr);
}

Node read_cluster(std::span<const JobFile> files, Notes& assumed) {
  const Inventory inventory = inventory_of(files);
  Census census;
  for (const auto& [host, machine] : inventory.machines) {
    if (machine.gpus > 0) census.add(machine, inventory.sample);
  }
  if (census.kinds.empty())
    throw InputError({files.front().name},
                     "no node here has GPUs and is up; add the output of `scontrol show nodes`, `nvidia-smi "
                     "-q` or `kubectl get nodes -o json`");
  if (census.unusable > 0)
    assumed.push_back(
        fmt::format("Nodes that are down, drained or cordoned are left out: {}.", census.unusable));
  if (inventory.machines.contains("this"))
    assumed.emplace_back("nvidia-smi describes one node. For more, add --set cluster.pools.main.nodes=N.");

  Node cluster = Node::block();
  Node& pools = cluster.put("pools", Node::list());
  for (const auto& [likeness, kind] : census.kinds) {
    std::string name = kind.gpu.empty()
                           ? "gpu"
                           : kind.gpu.substr(0, kind.gpu.find('-', kind.gpu.starts_with("rtx") ? 4 : 0));
    if (pools.find(name) != nullptr) name += fmt::format("-{}", pools.children.size() + 1);
    pools.children.push_back(pool_of(kind, census.kinds.size() == 1 ? "main" : name, assumed));
  }
  put_fabric(census.leaves, census.has_rails, cluster, assumed);
  return cluster;
}

}  // namespace rehearse
