#pragma once

#include "scenarios/policies/kind.hpp"

namespace rehearse {

/// The value of a key that chooses a policy: a name, or a block with parameters, a program or a callable.
struct PolicyKey {
  const PolicyKind& kind;

  [[nodiscard]] PolicyChoice read(const Node& node) const;
  [[nodiscard]] static Node write(const PolicyChoice& choice);
  [[nodiscard]] std::string accepts() const;
  [[nodiscard]] static const std::vector<KeyInfo>& keys();
};

}  // namespace rehearse
