#pragma once

#include <string>
#include <vector>

#include "scenarios/document.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/simulate.hpp"

namespace rehearse::test {

using Settings = std::vector<std::string>;

inline constexpr const char* kSmallScenario = R"(model: llama-3.1-8b
cluster:
  pools:
    - {name: main, nodes: 2, node: dgx-h100}
training:
  seq_len: 4096
  global_batch: 64
  zero: 1
)";

/// Llama-3.1-8B on 16 H100s, after these settings. Keys of `training` go without that prefix.
inline Scenario small(const Settings& settings = {}) {
  Node document = parse_yaml(kSmallScenario, "small.yaml");
  for (const std::string& setting : settings) {
    const std::string top = setting.substr(0, setting.find_first_of(".="));
    const bool full =
        top == "model" || top == "cluster" || top == "seed" || top == "profiles" || top == "catalogue";
    apply_setting(document, full ? setting : "training." + setting);
  }
  return Scenario(std::move(document));
}

inline Result run_small(const Settings& settings = {}) {
  return simulate(small(settings), {.advice = false});
}

inline Settings operator+(Settings settings, const Settings& more) {
  settings.insert(settings.end(), more.begin(), more.end());
  return settings;
}

}  // namespace rehearse::test
