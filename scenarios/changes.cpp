#include "scenarios/changes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cctype>

#include "platforms/cluster.hpp"
#include "scenarios/files/shell_word.hpp"

namespace rehearse {

std::string Change::arguments() const {
  std::vector<std::string> words(settings.size());
  std::ranges::transform(settings, words.begin(), [](const std::string& setting) {
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("._=-/").find(static_cast<char>(letter)) != std::string_view::npos;
    };
    return std::ranges::all_of(setting, is_plain) ? setting : shell_word(setting);
  });
  return fmt::format("--set {}", fmt::join(words, " --set "));
}

std::optional<Scenario> try_change(const Scenario& scenario, const Change& change) {
  try {
    return scenario.with(change.settings);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

Change without(const Scenario& scenario, const std::vector<std::string>& keys) {
  Change change;
  for (const std::string& key : keys) {
    if (find_path(scenario.document(), key) != nullptr) change.settings.push_back(key + "=null");
  }
  return change;
}

std::set<int> pilot_sizes(const Pool& pool, int most_gpus) {
  const int most = std::min(most_gpus, pool.gpus());
  const int node = pool.gpus_per_node;
  if (most < node) return {static_cast<int>(std::bit_floor(static_cast<unsigned>(most)))};
  const int largest = node * static_cast<int>(std::bit_floor(static_cast<unsigned>(most / node)));
  return {node, std::min(2 * node, largest), largest};
}

Change scaled_network(const Scenario& scenario, double factor) {
  Change change;
  const std::vector<Pool>& pools = scenario.cluster().pools;
  for (std::size_t index = 0; index < pools.size(); ++index) {
    if (const std::optional<Nic>& nic = pools[index].nic) {
      change.settings.push_back(
          fmt::format("cluster.pools.{}.nic.rate={:g}Gb/s", index, 8 * factor * (nic->rate / kGBps)));
    }
  }
  return change;
}

}  // namespace rehearse
