#pragma once

#include <sstream>

#include "scenarios/importers/import.hpp"
#include "tests/support/files.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {

/// A file's scenario, read back from the YAML that `import` prints.
struct Imported {
  explicit Imported(const std::string& text, const Settings& settings = {}) {
    Scratch scratch;
    const Import imported = import_scenario(scratch.write("job", text), settings);
    yaml = to_yaml(imported);
    unused = imported.unused;
    resolved = Scenario(parse_yaml(yaml, "job.yaml")).resolved();
  }

  /// The values of these blank-separated keys of a block, with defaults filled in; `-` for none.
  [[nodiscard]] static std::string values(const Node& block, const std::string& keys) {
    std::string all;
    std::istringstream stream(keys);
    for (std::string key; stream >> key;) {
      const Node* value = block.find(key);
      all += all.empty() ? "" : " ";
      all += value == nullptr ? "-" : value->text;
      if (value == nullptr) continue;
      for (const Node& item : value->children)
        all += (&item == value->children.data() ? "" : ",") + item.text;
    }
    return all;
  }

  [[nodiscard]] std::string model(const std::string& keys) const {
    return values(*resolved.find("model"), keys);
  }
  [[nodiscard]] std::string training(const std::string& keys) const {
    return values(*resolved.find("training"), keys);
  }
  [[nodiscard]] std::string pool(const std::string& keys) const {
    return values(resolved.find("cluster")->find("pools")->children.front(), keys);
  }

  std::string yaml;
  Notes unused;
  Node resolved;
};

inline std::string import_refusal(const std::string& text, const Settings& settings = {}) {
  return refusal([&] { const Imported imported(text, settings); });
}

}  // namespace rehearse::test
