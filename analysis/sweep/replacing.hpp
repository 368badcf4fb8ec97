#pragma once

#include <optional>

#include "analysis/results/result_file.hpp"

// Which of our own result files a command may replace without --overwrite.
namespace rehearse {

/// For a sweep: the file at `out` if it is of this study and shard, though perhaps from before the users'
/// programs were edited, or nothing if there is none. Refuses any other file.
std::optional<ResultReader> earlier_results(const OutputFile& out, const Study& study);

/// For results that take seconds to make again: replaces only a file of this kind of study.
void check_replacing(const OutputFile& out, const std::string& kind);

}  // namespace rehearse
