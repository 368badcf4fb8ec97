#pragma once

#include <string>
#include <utility>
#include <vector>

#include "analysis/search/freedom.hpp"
#include "sim/append.hpp"

namespace rehearse {

inline std::vector<std::string> followed_by(std::vector<std::string> settings,
                                            std::vector<std::string> more) {
  append(settings, std::move(more));
  return settings;
}

/// The ways to share GPUs between training and generation that a search may try, each with its mode, as
/// settings. There is at least one, but some may be invalid.
std::vector<std::vector<std::string>> rl_placements(const Blocks& blocks, const Freedom& freedom);

}  // namespace rehearse
