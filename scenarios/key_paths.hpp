#pragma once

#include <vector>

#include "sim/values/keys.hpp"

namespace rehearse {

/// Refuses the dotted path `place.key` if no document with the keys `root` can have it, and suggests the
/// nearest.
void check_key_exists(const Place& place, const std::vector<KeyInfo>& root);

}  // namespace rehearse
