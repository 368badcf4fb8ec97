#pragma once

#include "sim/values/node.hpp"

namespace rehearse {

/// Removes the keys of a valid scenario's model and workload that have the value which they would have
/// anyway, unless `--set` gave them.
Node without_defaults(Node document);

}  // namespace rehearse
