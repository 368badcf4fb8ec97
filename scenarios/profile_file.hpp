#pragma once

#include "models/constants.hpp"
#include "sim/node.hpp"

namespace rehearse {

inline constexpr int kProfileFormat = 1;

/// Refuses unknown constants, values that are not positive, and newer formats.
Profile read_profile(const Node& document);
Node write_profile(const Profile& profile);

}  // namespace rehearse
