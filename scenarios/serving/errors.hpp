#pragma once

#include "scenarios/serving/facts.hpp"

namespace rehearse {

/// How far off the mean `tpot` and `ttft` may be. Adds to `notes` why that is more than usual.
std::map<std::string, ModelError> serving_errors(const ServingFacts& facts, Notes& notes);

}  // namespace rehearse
