#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "models/rl/recipe.hpp"
#include "sim/values/errors.hpp"

// Tables of what real rollouts did; docs/rl.md lists their columns.
namespace rehearse {

/// A response on each row, or one length on each line.
Recorded read_responses(const std::filesystem::path& path, const std::optional<std::string>& column,
                        const Place& named_at);

/// A turn on each row.
Recorded read_episodes(const std::filesystem::path& path, bool with_tool_times, const Place& named_at);

/// In descending order.
std::vector<double> read_pass_rates(const std::filesystem::path& path, const Place& named_at, Notes& notes);

/// With tool outputs.
long tokens_of(const RecordedResponse& response);

}  // namespace rehearse
