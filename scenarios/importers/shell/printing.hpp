#pragma once

#include <optional>

#include "scenarios/importers/shell/unknown.hpp"

namespace rehearse::shell {

/// What one of the few programs with which scripts compute values would print, such as `echo`, `dirname`,
/// `expr` or `wc -l`, in a `folder` and with this standard `input`. Empty for any other command.
std::optional<std::string> printed_by(const Words& command, const std::string& folder,
                                      const std::string& input);

/// Where a path leads from a folder.
std::string path_from(const std::string& folder, const std::string& path);

}  // namespace rehearse::shell
