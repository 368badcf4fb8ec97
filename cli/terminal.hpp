#pragma once

#include <string>

#include "scenarios/listings.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// Columns of text to the left and of numbers to the right, with every line starting with `indent`.
std::string aligned(const Listing& listing, const std::string& indent = "");

/// A result for people to read.
std::string to_text(const Result& result);

}  // namespace rehearse
