#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/scenario.hpp"

namespace rehearse {

/// One change to a scenario, with the settings that must go with it.
struct Change {
  std::vector<std::string> settings;

  /// As `run` takes it: `--set training.tp=8`.
  [[nodiscard]] std::string arguments() const;
};

/// Sets a training key. A new degree drops a `dp` or a split of layers that would contradict it.
Change training_change(const Scenario& scenario, const std::string& key, const std::string& value);

/// The change that takes a degree to the nearest valid value above or below `value`.
std::optional<Change> next_degree(const Scenario& scenario, const std::string& key, int value, bool upwards);

/// Empty if the changed scenario is invalid.
std::optional<Scenario> try_change(const Scenario& scenario, const Change& change);

}  // namespace rehearse
