#pragma once

#include <string>
#include <vector>

#include "scenarios/files/headings.hpp"

namespace rehearse {

/// The fields of a table of runs: these inputs with their usual synonyms, the hardware, and the measurements.
std::vector<Field> run_fields(std::vector<Field> inputs, bool rl);

}  // namespace rehearse
