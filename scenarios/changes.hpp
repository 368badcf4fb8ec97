#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "platforms/cluster.hpp"
#include "scenarios/scenario.hpp"

namespace rehearse {

/// One change to a scenario, with the settings that must go with it.
struct Change {
  std::vector<std::string> settings;

  /// As `run` takes it: `--set training.tp=8`.
  [[nodiscard]] std::string arguments() const;
};

/// Empty if the changed scenario is invalid.
std::optional<Scenario> try_change(const Scenario& scenario, const Change& change);

/// Removes those of the keys that the scenario gives.
Change without(const Scenario& scenario, const std::vector<std::string>& keys);

/// The sizes for a short run in a pool: one node, two, and the most that is a power of two of nodes.
std::set<int> pilot_sizes(const Pool& pool, int most_gpus);

/// Every NIC at `factor` times its rate. It has no settings if no pool has a NIC.
Change scaled_network(const Scenario& scenario, double factor);

}  // namespace rehearse
