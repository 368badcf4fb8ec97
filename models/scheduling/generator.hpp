#pragma once

#include "models/scheduling/job.hpp"
#include "models/scheduling/settings.hpp"
#include "platforms/cluster.hpp"

namespace rehearse {

/// Appends random jobs, whose GPU time over the span of their arrivals is the given load of the cluster.
void generate_jobs(const Arrivals& arrivals, const Cluster& cluster, JobTrace& trace);

}  // namespace rehearse
