#pragma once

#include <string>

namespace rehearse {

std::string version();

}  // namespace rehearse
