#pragma once

#include "models/rl/sharing/sharing.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// Of several pipelines together, with a table of each.
Result shared_result(const std::vector<RlPipeline>& pipelines, const SharedOutcome& shared,
                     const Notes& notes);

}  // namespace rehearse
