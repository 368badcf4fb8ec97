#pragma once

#include "models/cost/constants.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

inline constexpr int kProfileFormat = 2;

/// Refuses unknown constants, values that are not positive, and newer formats. Migrates older ones.
Profile read_profile(Node document);
Node write_profile(const Profile& profile);

}  // namespace rehearse
