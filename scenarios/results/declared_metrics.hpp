#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/values/result.hpp"

// Each metric is declared once: results and docs/keys.md both come from that.

namespace rehearse {

/// When people are shown a metric. Programs get all.
enum class Shown : std::uint8_t { always, unless_zero, if_relevant, never };

template <class Facts>
struct Declared {
  MetricInfo info;
  Shown shown;
  std::string_view help;
  std::optional<double> (*value)(const Facts&);  ///< Empty if this run has none.
};

template <class Facts>
void add_metrics(const std::vector<Declared<Facts>>& declared, const Facts& facts, Result& result,
                 bool relevant = false) {
  for (const auto& [info, shown, help, value_of] : declared) {
    const std::optional<double> value = value_of(facts);
    if (!value) continue;
    const bool minor = shown == Shown::never || (shown == Shown::if_relevant && !relevant) ||
                       (shown == Shown::unless_zero && *value == 0);
    result.metrics.push_back({info, *value, minor});
  }
}

struct MetricHelp {
  std::string name;
  std::string help;
};

template <class Facts>
std::vector<MetricHelp> help_of(const std::vector<Declared<Facts>>& declared) {
  std::vector<MetricHelp> all;
  all.reserve(declared.size());
  for (const Declared<Facts>& metric : declared) all.push_back({metric.info.name, std::string(metric.help)});
  return all;
}

}  // namespace rehearse
