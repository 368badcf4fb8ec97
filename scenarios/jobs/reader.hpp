#pragma once

#include "scenarios/jobs/workload.hpp"

namespace rehearse {

std::shared_ptr<const Workload> plan_jobs(Unplanned& read, const Node& document, const Catalogue& catalogue);

}  // namespace rehearse
