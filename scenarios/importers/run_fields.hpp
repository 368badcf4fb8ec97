#pragma once

#include <string>
#include <vector>

#include "scenarios/files/headings.hpp"

namespace rehearse {

enum class RunKind : std::uint8_t { training, rl, serving };

/// The fields of a table of runs: these inputs with their usual synonyms, the hardware, and the measurements.
std::vector<Field> run_fields(std::vector<Field> inputs, RunKind kind);

}  // namespace rehearse
