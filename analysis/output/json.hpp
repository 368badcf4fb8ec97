#pragma once

#include <string>
#include <vector>

#include "sim/result.hpp"

namespace rehearse {

/// One object: metrics by name, splits as objects, tables as lists of objects, `fits` and `notes`.
std::string to_json(const Result& result);

/// Chrome's trace event format, which Perfetto opens. A group is a process, and a track a thread.
std::string to_chrome_trace(const std::vector<Track>& timeline);

}  // namespace rehearse
