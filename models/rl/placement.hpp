#pragma once

#include <boost/algorithm/string/replace.hpp>

#include <map>
#include <string>

#include "models/rl/job.hpp"
#include "platforms/gpu_claims.hpp"
#include "platforms/gpu_range.hpp"

namespace rehearse {

/// The key of an item of `rl.rollout`.
std::string key_of_rollout(const RlRecipe& recipe, std::size_t index);

/// A role that is absent here shares the trainer's GPUs.
using RoleGpus = GpusByKey;

/// Runs `work`, whose errors name keys of `training`, as if they were keys of a role's block.
template <class Work>
auto as_role(const std::string& block, bool has_own_model, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    std::string key = boost::replace_first_copy(error.place().key, "training.", block + ".");
    if (has_own_model && key.starts_with("model")) key = block + "." + key;
    refuse(key, boost::replace_all_copy(error.problem(), "training.", block + "."), error.cause());
  }
}

/// Refuses roles that need more GPUs than there are.
RoleGpus place_roles(const RlJob& job);

/// Those of an item of `rl.rollout`. If it is the only one, and names no number, it gets all that are left.
std::vector<GpuRange> gpus_of_rollout(const RlJob& job, const RoleGpus& taken, std::size_t index);

}  // namespace rehearse
