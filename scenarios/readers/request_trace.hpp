#pragma once

#include <filesystem>

#include "models/serving/recipe.hpp"
#include "sim/values/errors.hpp"

namespace rehearse {

/// A table, or JSON lines. `named_at` is the place of the key `trace`.
RequestTrace read_request_trace(const std::filesystem::path& path, const TraceFile& settings,
                                const Place& named_at, Notes& notes);

/// The same for a file's text.
RequestTrace parse_request_trace(const std::string& text, const std::string& file, const TraceFile& settings,
                                 const std::string& key, Notes& notes);

}  // namespace rehearse
