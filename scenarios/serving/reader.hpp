#pragma once

#include "scenarios/workload.hpp"

namespace rehearse {

void add_serving_constants(const Profile& profile, std::vector<std::string> frameworks, Unplanned& read);

std::shared_ptr<const Workload> plan_serving(Unplanned& read, const Node& document,
                                             const Catalogue& catalogue);

}  // namespace rehearse
