#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "sim/errors.hpp"

namespace rehearse {

/// Sequence lengths in tokens, from a column of a table or from a file with one number on each line.
std::vector<int> read_lengths(const std::filesystem::path& path, const std::optional<std::string>& column,
                              const Place& named_at);

}  // namespace rehearse
