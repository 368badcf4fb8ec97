#pragma once

#include "models/cost/constants.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// Reads the cluster's `bandwidth_matrix`, which is `written`, and turns its goodputs into line rates.
void load_bandwidth_matrix(const Node& written, const Constants& constants, Cluster& cluster, Notes& notes);

}  // namespace rehearse
