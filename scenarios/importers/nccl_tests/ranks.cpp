#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/importers/nccl_tests/nccl_tests.hpp"
#include "scenarios/importers/source_settings.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse::nccl_tests {
namespace {

Gpu gpu_of(const Sweep& sweep, const Catalogue& catalogue) {
  const Rank& first = sweep.ranks.front();
  const std::optional<std::string> name = match_gpu(first.device, catalogue);
  if (!name)
    throw InputError(
        {sweep.place.file, first.line},
        fmt::format("the GPU '{}' is not in the catalogue; add it through REHEARSE_CATALOGUE", first.device));
  for (const Rank& rank : sweep.ranks) {
    if (rank.device != first.device && match_gpu(rank.device, catalogue) != name)
      throw InputError(
          {sweep.place.file, rank.line},
          fmt::format("this rank has '{}', and the first '{}'; measure each kind of GPU on its own",
                      rank.device, first.device));
  }
  Gpu gpu = gpu_keys().read(catalogue.entry(Shelf::gpus, Node::scalar(*name)));
  // The catalogue may have only the SXM part of a card's chip.
  if (matches_any(first.device, "*PCI[Ee]* *H[0-9]*NVL") && matches_any(*name, "*-sxm-* v100-* h800"))
    gpu.nvlink.reset();
  return gpu;
}

/// The ranks of each node, in the order in which the nodes appear.
std::vector<std::vector<Rank>> ranks_by_node(const Sweep& sweep) {
  std::map<std::string, std::size_t> numbers;
  std::vector<std::vector<Rank>> nodes;
  for (const Rank& rank : sweep.ranks) {
    const std::size_t node = numbers.try_emplace(rank.host, numbers.size()).first->second;
    nodes.resize(numbers.size());
    if (std::ranges::count(nodes[node], rank.slot, &Rank::slot) > 0)
      throw InputError(
          {sweep.place.file, rank.line},
          fmt::format("an earlier rank has device {} of '{}' too; give each node a name of its own",
                      rank.slot, rank.host));
    nodes[node].push_back(rank);
  }
  return nodes;
}

template <class Lists>
bool have_one_size(const Lists& lists) {
  return std::ranges::all_of(lists,
                             [&lists](const auto& each) { return each.size() == lists.front().size(); });
}

}  // namespace

void place_ranks(const Sweep& sweep, const Catalogue& catalogue, BenchmarkSeries& series) {
  const std::vector<std::vector<Rank>> nodes = ranks_by_node(sweep);
  std::map<std::string, Group> groups;
  int gpu = 0;
  for (const std::vector<Rank>& node : nodes) {
    for (const Rank& rank : node) groups[rank.group].push_back(gpu++);
  }
  for (auto& [name, group] : groups) series.groups.push_back(std::move(group));
  if (gpu < 2 || !have_one_size(nodes) || !have_one_size(series.groups) || series.groups.front().size() < 2)
    throw InputError(
        sweep.place,
        "the 'Rank' lines above this table must list two or more GPUs in a group, the same number on "
        "each node and in each group; give the whole log");
  series.pool = {.nodes = static_cast<int>(nodes.size()),
                 .gpu = gpu_of(sweep, catalogue),
                 .gpus_per_node = static_cast<int>(nodes.front().size())};
}

}  // namespace rehearse::nccl_tests
