#include "models/rl/placement.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "models/training/listed_layout.hpp"

namespace rehearse {
namespace {

struct Claim {
  std::string key;
  GpuRequest request;
  bool from_end = false;  // Side roles leave the first nodes whole.
};

void add_side_claims(const RlRecipe& recipe, std::vector<Claim>& claims) {
  const auto add = [&claims](const char* key, const std::optional<RoleRecipe>& role) {
    if (role && (role->pool || role->gpus || role->first_gpu))
      claims.push_back({key, {role->pool, role->gpus, role->first_gpu}, true});
  };
  add("rl.reference", recipe.reference);
  add("rl.critic", recipe.critic);
  add("rl.reward_model", recipe.reward_model);
  if (recipe.agent && recipe.agent->gpu_environment) {
    const GpuEnvironment& environment = *recipe.agent->gpu_environment;
    claims.push_back({"rl.agent.gpu_environment", {environment.pool, environment.gpus, {}}, true});
  }
}

Claim colocated_claim(const RlRecipe& recipe) {
  const Serving& rollout = recipe.rollout.front();
  const RoleRecipe& train = recipe.train;
  if (recipe.rollout.size() > 1)
    refuse("rl.rollout",
           "a list of replicas needs GPUs of their own; use placement: disaggregated, or one block");
  if (train.gpus || rollout.gpus || train.first_gpu || rollout.first_gpu) {
    refuse(train.gpus || train.first_gpu ? "rl.train.gpus" : "rl.rollout.gpus",
           "colocated roles share all their GPUs; remove gpus and first_gpu from rl.train and rl.rollout "
           "(rl.gpus limits both), or use placement: disaggregated");
  }
  if (train.pool && rollout.pool && train.pool != rollout.pool)
    refuse("rl.rollout.pool",
           "colocated roles share a pool; name the trainer's, or use placement: disaggregated");
  return {"rl", {train.pool ? train.pool : rollout.pool, recipe.gpus, {}}};
}

std::vector<Claim> claims_of(const RlRecipe& recipe) {
  std::vector<Claim> claims;
  if (recipe.colocated()) {
    claims.push_back(colocated_claim(recipe));
  } else {
    if (recipe.gpus)
      refuse("rl.gpus", "is for colocated roles; give rl.train.gpus and rl.rollout.gpus instead");
    claims.push_back({"rl.train", {recipe.train.pool, recipe.train.gpus, recipe.train.first_gpu}});
    for (std::size_t index = 0; index < recipe.rollout.size(); ++index) {
      const Serving& serving = recipe.rollout[index];
      claims.push_back({key_of_rollout(recipe, index), {serving.pool, serving.gpus, serving.first_gpu}});
    }
  }
  add_side_claims(recipe, claims);
  // The most particular claims choose first.
  std::ranges::stable_sort(claims, {}, [](const Claim& claim) {
    return std::tuple(!claim.request.first_gpu, !claim.request.gpus, !claim.request.pool);
  });
  return claims;
}

/// The stretches of `within` that nobody has.
std::vector<GpuRange> gaps_in(GpuRange within, const RoleGpus& taken) {
  std::vector<GpuRange> ranges{{within.end(), 0}};
  for (const auto& [key, range] : taken) {
    std::ranges::copy_if(range.parts, std::back_inserter(ranges),
                         [=](GpuRange part) { return part.overlaps(within); });
  }
  std::ranges::sort(ranges, {}, &GpuRange::first);
  std::vector<GpuRange> gaps;
  int next = within.first;
  for (const GpuRange& range : ranges) {
    if (range.first > next) gaps.push_back({next, range.first - next});
    next = std::max(next, range.end());
  }
  return gaps;
}

[[noreturn]] void refuse_shortage(const Claim& claim, GpuRange within, int free, const RoleGpus& taken) {
  std::vector<std::string> others;
  for (const auto& [key, range] : taken) {
    if (range.overlaps(within)) others.push_back(fmt::format("{} has {}", key, range.shared_with(within)));
  }
  const std::optional<int> wanted = claim.request.gpus;
  refuse(claim.key + ".gpus",
         fmt::format(
             "{}, but of the {} GPUs of {}, {}, which leaves {}; {}",
             wanted ? fmt::format("got {}", *wanted) : "this role needs GPUs of its own", within.count,
             claim.request.pool ? fmt::format("pool '{}'", *claim.request.pool) : "the cluster",
             fmt::join(others, " and "), free,
             wanted ? "give the roles fewer gpus, or add nodes" : "give each role its gpus, or add nodes"));
}

/// The start of the first gap that is wide enough, or the end of the last.
std::optional<GpuRange> fit_in(std::vector<GpuRange> gaps, int count, bool from_end) {
  std::erase_if(gaps, [count](const GpuRange& gap) { return gap.count < count; });
  if (gaps.empty()) return std::nullopt;
  return GpuRange{from_end ? gaps.back().end() - count : gaps.front().first, count};
}

/// Room for a claim that names no pool, outside the pools that others want whole.
std::optional<GpuRange> room_elsewhere(const Cluster& cluster, const Claim& claim,
                                       const std::vector<Claim>& all, RoleGpus taken) {
  if (claim.request.pool || claim.request.first_gpu || !claim.request.gpus) return std::nullopt;
  for (const Claim& other : all) {
    if (other.request.pool && !other.request.gpus)
      taken.try_emplace(other.key, GpuRanges{{select_gpus(cluster, other.request, other.key)}});
  }
  return fit_in(gaps_in({0, cluster.gpus()}, taken), *claim.request.gpus, claim.from_end);
}

GpuRange grant(const Cluster& cluster, const Claim& claim, const RoleGpus& taken) {
  const GpuRange asked = select_gpus(cluster, claim.request, claim.key);
  if (claim.request.first_gpu) return asked;
  const GpuRange within = select_gpus(cluster, {.pool = claim.request.pool}, claim.key);
  std::vector<GpuRange> gaps = gaps_in(within, taken);
  const int widest = gaps.empty() ? 0 : std::ranges::max(gaps, {}, &GpuRange::count).count;
  const int count = claim.request.gpus.value_or(std::max(1, widest));
  if (count > widest) refuse_shortage(claim, within, widest, taken);
  return fit_in(std::move(gaps), count, claim.from_end).value();
}

/// A trainer's stages say which GPUs it has.
GpuRanges gpus_of_stages(const RlJob& job) {
  return ranges_of(as_role("rl.train", false, [&] {
    return listed_layout({job.model, job.cluster, job.recipe.train}).gpus;
  }));
}

}  // namespace

std::string key_of_rollout(const RlRecipe& recipe, std::size_t index) {
  if (recipe.rollout.size() == 1) return "rl.rollout";
  return "rl.rollout." + recipe.rollout[index].name.value_or(std::to_string(index));
}

std::vector<GpuRange> gpus_of_rollout(const RlJob& job, const RoleGpus& taken, std::size_t index) {
  const RlRecipe& recipe = job.recipe;
  const Serving& serving = recipe.rollout[index];
  const std::string key = key_of_rollout(recipe, index);
  if (recipe.colocated() || recipe.rollout.size() > 1 || serving.gpus || serving.first_gpu)
    return taken.at(key).parts;
  RoleGpus others = taken;
  others.erase(key);
  return gaps_in(select_gpus(job.cluster, {.pool = serving.pool}, key), others);
}

RoleGpus place_roles(const RlJob& job) {
  RoleGpus taken;
  std::vector<Claim> claims = claims_of(job.recipe);
  if (!job.recipe.train.stages.empty()) {
    const std::string key = job.recipe.colocated() ? "rl" : "rl.train";
    taken[key] = gpus_of_stages(job);
    std::erase_if(claims, [&key](const Claim& claim) { return claim.key == key; });
  }
  for (const Claim& claim : claims) {
    const std::optional<GpuRange> elsewhere = room_elsewhere(job.cluster, claim, claims, taken);
    const GpuRanges granted{{elsewhere ? *elsewhere : grant(job.cluster, claim, taken)}};
    if (!taken.try_emplace(claim.key, granted).second)
      refuse(claim.key + ".name", "two kinds of replica have this name; give each its own");
  }
  if (const auto shared = taken.extract("rl")) taken["rl.train"] = taken["rl.rollout"] = shared.mapped();
  return taken;
}

}  // namespace rehearse
