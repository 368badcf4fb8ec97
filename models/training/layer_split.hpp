#pragma once

#include <vector>

#include "models/training/layout.hpp"

namespace rehearse {

/// Cuts the model into the parts that the recipe's schedule runs: by `stage_layers`, or as evenly as
/// possible.
std::vector<Part> split_layers(const Transformer& model, const Recipe& recipe);

}  // namespace rehearse
