#pragma once

#include <string>

#include "sim/result.hpp"

namespace rehearse {

inline constexpr int kResultFormat = 1;

/// The bytes of an HDF5 file with the result and its resolved scenario; docs/results.md gives the layout.
/// The same result gives the same bytes.
std::string to_hdf5(const Result& result, const std::string& scenario_yaml);

}  // namespace rehearse
