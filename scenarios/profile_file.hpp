#pragma once

#include "models/cost/constants.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

inline constexpr int kProfileFormat = 1;

/// Refuses unknown constants, values that are not positive, and newer formats.
Profile read_profile(const Node& document);
Node write_profile(const Profile& profile);

}  // namespace rehearse
