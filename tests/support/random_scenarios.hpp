#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "sim/values/node.hpp"

namespace rehearse::test {

/// Seeded choices that are the same with any standard library.
class Chooser {
 public:
  explicit Chooser(std::uint32_t seed) : random_(seed) {}

  std::size_t below(std::size_t count) { return random_() % count; }
  std::string one_of(const std::vector<std::string>& patterns) {
    return fill(patterns[below(patterns.size())]);
  }

  /// Replaces each `<a|b|c>` by one of its parts.
  std::string fill(std::string pattern);

 private:
  std::mt19937 random_;
};

enum class WorkBlock : std::uint8_t { training, rl, jobs };

/// A small scenario with a random combination of features. A feature that makes it invalid is left out.
Node random_scenario(WorkBlock workload, Chooser& chooser);

/// A setting of some feature of the workload, which may well be invalid.
std::string random_setting(WorkBlock workload, Chooser& chooser);

}  // namespace rehearse::test
