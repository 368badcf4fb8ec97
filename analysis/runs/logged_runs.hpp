#pragma once

#include <string>
#include <vector>

#include "analysis/runs/run.hpp"

namespace rehearse {

/// The steps of a verl log as a few runs, each the mean of steps with like lengths. None if `text`, the
/// file's content, is no such log.
std::vector<Run> read_logged_runs(const std::string& file, const std::string& text,
                                  const std::vector<std::string>& settings, Notes& notes);

/// The output of a serving benchmark, which `commands` may have launched.
Run read_benchmark_run(const std::string& file, const std::string& text, const std::string& commands,
                       const std::vector<std::string>& settings, Notes& notes);

}  // namespace rehearse
