#pragma once

#include <string>

#include "analysis/results/result_file.hpp"

namespace rehearse {

/// One HTML page that needs no other file and no network. The same results give the same bytes.
std::string report_of(ResultReader& stored);

}  // namespace rehearse
