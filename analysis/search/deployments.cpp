#include "analysis/search/deployments.hpp"

#include <fmt/format.h>

#include "scenarios/document.hpp"
#include "scenarios/files/yaml.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

std::vector<std::string> searchable_keys() {
  std::vector<std::string> keys;
  for (const char* key : {"tp", "pp", "ep", "role", "gpus", "max_batched_tokens", "max_sequences", "clock"})
    append(keys, {std::string(key), std::string("replicas.") + key});
  return keys;
}

}  // namespace

int Deployment::gpus() const {
  int gpus = 0;
  for (const Side& side : sides) gpus += side.replicas * side.layout.gpus;
  return gpus;
}

SteadyLoad Deployment::load() const {
  SteadyLoad all{HUGE_VAL, 0};
  for (const Side& side : sides) {
    const SteadyLoad& one = side.layout.load(side.role);
    all = {std::min(all.requests_per_s, side.replicas * one.requests_per_s),
           all.requests + side.replicas * one.requests};
  }
  return all;
}

Deployment Deployment::scaled_to(int most_gpus) const {
  Deployment smaller = *this;
  const int fewest = std::ranges::min(sides, {}, &Side::replicas).replicas;
  const double share = std::clamp(std::floor(1.0 * fewest * most_gpus / gpus()), 1.0, 1.0 * fewest) / fewest;
  for (Side& side : smaller.sides) side.replicas = static_cast<int>(std::lround(side.replicas * share));
  return smaller;
}

std::string Deployment::name() const {
  std::vector<std::string> parts;
  for (const Side& side : sides) {
    std::string& text = parts.emplace_back(fmt::format("{} x {}", side.replicas, side.layout.name()));
    for (const auto& [key, value] : side.limits) text += fmt::format(", {} {}", key, value);
    if (side.role != ServingRole::both) text += fmt::format(" to {}", name_of(side.role));
  }
  return fmt::format("{}", fmt::join(parts, " and "));
}

Deployments::Deployments(const SearchRequest& request, const ServingJob& job)
    : request_(request), job_(job), freedom_(request, "serving", searchable_keys()) {
  if (request.objective != Objective::energy)
    freedom_.refuse_named({"clock", "replicas.clock"},
                          "a full clock is always the fastest; add --objective energy");
  const std::vector<ServedReplicas>& kinds = job.recipe.replicas;
  const bool pair = kinds.size() == 2 && kinds[0].role != ServingRole::both &&
                    kinds[1].role != ServingRole::both && kinds[0].pool == kinds[1].pool;
  if (kinds.size() > 1 && !pair) return;
  const Node* written = find_path(request.document, "serving.replicas");
  blocks_ = written != nullptr && written->is_list()
                ? written->children
                : std::vector{written != nullptr ? *written : Node::block()};
  if (kinds.front().model.value_or(job.model).experts == 0)
    freedom_.refuse_named({"ep", "replicas.ep"}, "the model has no experts");
}

std::size_t Deployments::block_for(ServingRole role) const {
  return blocks_.size() == 2 && job_.recipe.replicas[1].role == role ? 1 : 0;
}

bool Deployments::is_free(ServingRole role, const std::string& key) const {
  return freedom_.named(key) || freedom_.named("replicas." + key) ||
         blocks_[block_for(role)].find(key) == nullptr;
}

int Deployments::gpus_in(int pool) const {
  int gpus = 0;
  for (const ServedReplicas& each : job_.recipe.replicas) gpus += each.gpus.value_or(kMostGpus);
  const bool all = blocks_.size() == 1 && is_free(ServingRole::both, "gpus");
  return std::min(all ? kMostGpus : gpus, job_.cluster.pools[pool].gpus());
}

double Deployments::price_of_gpu(const Deployment& deployment) const {
  return request_.objective == Objective::cost
             ? objective_of(Objective::cost, job_.cluster,
                            GpuRange{job_.cluster.first_gpu(deployment.pool), 1}, kHour)
             : 1;
}

void Deployments::add_pairs(int pool, const std::vector<ReplicaLayout>& prefill,
                            const std::vector<ReplicaLayout>& decode, std::vector<Deployment>& all) const {
  const int gpus = gpus_in(pool);
  const bool fixed =
      blocks_.size() == 2 && !(is_free(ServingRole::prefill, "gpus") && is_free(ServingRole::decode, "gpus"));
  const std::optional<int> given = job_.recipe.replicas[block_for(ServingRole::prefill)].gpus;
  const int of_prefill =
      given.value_or(gpus - job_.recipe.replicas[block_for(ServingRole::decode)].gpus.value_or(0));
  for (const ReplicaLayout& first : prefill) {
    for (const ReplicaLayout& second : decode) {
      std::optional<Deployment> best;
      for (int prefillers = 1; prefillers * first.gpus + second.gpus <= gpus; ++prefillers) {
        Deployment own{pool,
                       {{ServingRole::prefill, first, prefillers},
                        {ServingRole::decode, second, (gpus - prefillers * first.gpus) / second.gpus}}};
        if (fixed && (prefillers * first.gpus != of_prefill || own.gpus() != gpus)) continue;
        if (second.gpus > first.gpus) std::ranges::reverse(own.sides);
        if (!best || own.load().requests_per_s / own.gpus() > best->load().requests_per_s / best->gpus())
          best = own;
      }
      if (best) all.push_back(*best);
    }
  }
}

// The estimates of the two kinds err differently, so each keeps half of the places.
std::vector<Deployment> Deployments::candidates(std::size_t count, std::int64_t& considered) const {
  std::vector<Deployment> whole;
  std::vector<Deployment> split;
  for (int pool = 0; pool < std::ssize(job_.cluster.pools); ++pool) {
    if (job_.recipe.replicas.front().pool.value_or(job_.cluster.pools[pool].name) !=
        job_.cluster.pools[pool].name)
      continue;
    std::vector<std::vector<ReplicaLayout>> of_blocks;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      const ServedReplicas& own = job_.recipe.replicas[block];
      of_blocks.push_back(replica_layouts(job_, own, pool, gpus_in(pool),
                                          [&](const std::string& key) { return is_free(own.role, key); }));
    }
    const auto layouts = [&](ServingRole role) -> const auto& { return of_blocks[block_for(role)]; };
    const bool any_role = is_free(ServingRole::both, "role");
    if (blocks_.size() == 1 || any_role) {
      for (const ReplicaLayout& layout : layouts(ServingRole::both))
        whole.push_back({pool, {{ServingRole::both, layout, gpus_in(pool) / layout.gpus}}});
    }
    if (blocks_.size() == 2 || any_role)
      add_pairs(pool, layouts(ServingRole::prefill), layouts(ServingRole::decode), split);
  }
  considered = std::ssize(whole) + std::ssize(split);
  for (std::vector<Deployment>* kind : {&whole, &split}) {
    std::ranges::stable_sort(*kind, {}, [this](const Deployment& each) {
      return each.gpus() * price_of_gpu(each) / each.load().requests_per_s;
    });
    kind->resize(std::min(kind->size(), count));
  }
  append(whole, split);
  return whole;
}

std::vector<Deployment> Deployments::with_other_limits(const Deployment& deployment) const {
  std::vector<Deployment> all;
  for (std::size_t index = 0; index < deployment.sides.size(); ++index) {
    const Deployment::Side& side = deployment.sides[index];
    const auto add = [&](const char* key, double value) {
      const std::string text = fmt::format("{:g}", value);
      if (is_free(side.role, key) && !side.limits.contains(key))
        all.emplace_back(deployment).sides[index].limits[key] = text;
    };
    const double batch =
        side.layout.load(side.role).requests * side.layout.tp * side.layout.pp / side.layout.gpus;
    for (const int tokens : {512, 2048, 16384}) {
      if (side.role != ServingRole::decode && tokens > batch) add("max_batched_tokens", tokens);
    }
    if (side.role != ServingRole::prefill) add("max_sequences", 8 * std::ceil(1.1 * batch / 8));
  }
  return all;
}

std::vector<Deployment> Deployments::with_other_splits(const Deployment& deployment) const {
  std::vector<Deployment> all;
  if (deployment.sides.size() < 2 || (blocks_.size() == 2 && !is_free(ServingRole::prefill, "gpus")))
    return all;
  const int gpus = gpus_in(deployment.pool);
  for (const int sign : {-1, 1}) {
    Deployment other = deployment;
    Deployment::Side& wide = other.sides[0];
    wide.replicas += sign * std::max(1, wide.replicas / 8);
    other.sides[1].replicas = (gpus - wide.replicas * wide.layout.gpus) / other.sides[1].layout.gpus;
    if (wide.replicas > 0 && other.sides[1].replicas > 0) all.push_back(other);
  }
  return all;
}

std::vector<std::string> Deployments::settings_of(const Deployment& deployment) const {
  std::vector<std::string> settings;
  if (job_.recipe.autoscaling) settings.emplace_back("serving.autoscaling=null");
  const Node* written = find_path(request_.document, "serving.replicas");
  const bool in_place = deployment.sides.size() == 1 && (written == nullptr || written->is_block());
  Node list = Node::list();
  for (const auto& [role, layout, replicas, limits] : deployment.sides) {
    std::map<std::string, std::string> keys = limits;
    for (const auto& [key, value] :
         {std::pair("gpus", replicas * layout.gpus), {"tp", layout.tp}, {"pp", layout.pp}, {"ep", layout.ep}})
      keys[key] = std::to_string(value);
    if (job_.cluster.pools.size() > 1) keys["pool"] = job_.cluster.pools[deployment.pool].name;
    if (!in_place) keys["role"] = name_of(role);
    Node& block = list.children.emplace_back(blocks_[block_for(role)]);
    if (blocks_.size() != deployment.sides.size()) {
      for (const char* own : {"name", "first_gpu", "overflow_tokens"}) block.erase(own);
    }
    for (const auto& [key, value] : keys) {
      block.put(key, Node::scalar(value));
      if (in_place)
        settings.push_back(fmt::format("serving.replicas.{}={}", key, to_yaml_line(Node::scalar(value))));
    }
  }
  if (!in_place) settings.push_back("serving.replicas=" + to_yaml_line(list));
  return settings;
}

}  // namespace rehearse
