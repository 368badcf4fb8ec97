#pragma once

#include <string>
#include <vector>

namespace rehearse {

/// Rows of text, of which the first is the header.
using Listing = std::vector<std::vector<std::string>>;

std::vector<std::string> listing_names();

/// What can be named in a scenario: `gpus`, `nodes`, `models`, `frameworks`, `policies` or `examples`.
Listing listing(const std::string& name);

}  // namespace rehearse
