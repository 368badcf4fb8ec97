#pragma once

#include "scenarios/rl/workload.hpp"

namespace rehearse {

/// Those of the inference engine, and of the RL framework.
void add_rl_constants(const Profile& profile, std::vector<std::string> frameworks, Unplanned& read);

std::shared_ptr<const Workload> plan_rl(Unplanned& read, const Node& document, const Catalogue& catalogue);

}  // namespace rehearse
