#pragma once

#include <string>

namespace rehearse {

std::string version();

/// Of the sources that decide what a simulation gives, which change between versions too.
std::string source_checksum();

}  // namespace rehearse
