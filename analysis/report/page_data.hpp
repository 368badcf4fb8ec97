#pragma once

#include <string>

#include "analysis/report/ranked_results.hpp"

namespace rehearse {

/// The JSON that the page's scripts draw from. It is ASCII without `<`, so no text can end its element.
std::string page_data(RankedResults& file);

}  // namespace rehearse
