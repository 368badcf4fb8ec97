#pragma once

#include <string>
#include <vector>

#include "analysis/compare.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/search/search.hpp"
#include "scenarios/listings.hpp"

namespace rehearse {

/// One object: metrics by name, splits as objects, tables as lists of objects, `fits` and `notes`.
std::string to_json(const Result& result);
std::string to_json(const Node& document);
/// `{"error": {...}}`, with the `message`, and the `file`, `line` and `key` where they are known.
std::string to_json(const std::exception& error);
/// An object for each row.
std::string to_json(const Listing& listing);
std::string to_json(const SearchOutcome& outcome, const SearchReport& report);
std::string to_json(const Advice& advice);
std::string to_json(const Comparison& comparison);

/// Chrome's trace event format, which Perfetto opens, up to where `kTraceSeal` closes it. A group is a
/// process, and a track a thread.
std::string to_chrome_trace(const std::vector<Track>& timeline);

}  // namespace rehearse
