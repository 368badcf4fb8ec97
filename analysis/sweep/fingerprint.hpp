#pragma once

#include <string>

#include "analysis/sweep/axes.hpp"
#include "scenarios/named_files.hpp"

namespace rehearse {

/// All that decides a sweep's results.
struct SweepInputs {
  SweepInputs(const Node& document, const Grid& grid, bool programs_allowed);

  NamedFiles files;

  /// A hash of the scenario, the grid, the files that either names, the catalogue and the simulator's source.
  /// A second hash follows if there are users' programs. Neither depends on the folder or the machine.
  std::string fingerprint;

  /// When a file that a program mentions last changed.
  std::filesystem::file_time_type last_change = std::filesystem::file_time_type::min();
};

/// The part of a fingerprint that editing a program leaves alone.
std::string without_programs(const std::string& fingerprint);

}  // namespace rehearse
