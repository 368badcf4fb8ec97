#include "analysis/version.hpp"

namespace rehearse {

std::string version() { return REHEARSE_VERSION; }

}  // namespace rehearse
