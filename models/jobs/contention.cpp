#include "models/jobs/contention.hpp"

#include <boost/pending/disjoint_sets.hpp>

#include <algorithm>
#include <set>
#include <utility>

namespace rehearse {
namespace {

bool has_scarce_uplinks(const Cluster& cluster) {
  return cluster.fabric.oversubscription > 1 || cluster.fabric.routing != Routing::pooled ||
         std::ranges::count(cluster.slow, Component::uplink, &Slowdown::part) > 0;
}

}  // namespace

Contention::Contention(const SharedCluster& shared)
    : shared_(shared), surroundings_(surroundings_of(shared.cluster)), taken_(shared.cluster.gpus()) {}

void Contention::booked(const Floor& floor, int job, int sign) {
  const int model = shared_.work.kind_of(job).model;
  if (model < 0 || !shared_.models.feels_placement(model)) return;
  changed_ = true;
  if (sign < 0) {
    for (const int gpu : tenants_.at(job).placed.gpus) taken_[gpu] = false;
    tenants_.erase(job);
    return;
  }
  const JobRun& run = floor.runs[job];
  const Cluster& cluster = shared_.cluster;
  Tenant& tenant = tenants_[job] = {{model, run.pool}};
  std::vector<int>& gpus = tenant.placed.gpus;
  std::set<int> leaves;
  for (auto [node, count] : run.booking) {
    int gpu = cluster.first_gpu(run.pool) +
              (node - cluster.first_node(run.pool)) * cluster.pools[run.pool].gpus_per_node;
    for (; count > 0 && std::ssize(gpus) < run.gpus; ++gpu) {
      if (taken_[gpu]) continue;
      taken_[gpus.emplace_back(gpu)] = true;
      --count;
    }
    if (run.booking.size() > 1) tenant.shares.push_back(node);
    leaves.insert(-1 - surroundings_[node].leaf);
  }
  if (leaves.size() > 1 && has_scarce_uplinks(cluster))
    tenant.shares.insert(tenant.shares.end(), leaves.begin(), leaves.end());
}

std::vector<std::vector<int>> Contention::groups() const {
  boost::disjoint_sets_with_storage<> sets(tenants_.size());
  std::map<int, std::size_t> first_user;
  std::vector<int> jobs;
  for (const auto& [job, tenant] : tenants_) {
    for (const int shared : tenant.shares)
      sets.union_set(first_user.try_emplace(shared, jobs.size()).first->second, jobs.size());
    jobs.push_back(job);
  }
  std::vector<std::vector<int>> groups(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index)
    groups[sets.find_set(index)].push_back(jobs[index]);
  std::erase_if(groups, [](const std::vector<int>& group) { return group.empty(); });
  return groups;
}

// Where all nodes and links are alike, only which GPUs share a node, a domain and a leaf matters.
std::vector<int> Contention::shape_of(const std::vector<PlacedJob>& jobs) const {
  const Cluster& cluster = shared_.cluster;
  const bool alike =
      cluster.slow.empty() && !cluster.bandwidth_matrix && cluster.fabric.routing == Routing::pooled;
  std::array<std::map<int, int>, 3> numbers;
  const auto renumbered = [&](std::size_t kind, int number) {
    return numbers.at(kind).try_emplace(number, numbers.at(kind).size()).first->second;
  };
  std::vector<int> shape;
  for (const auto& [model, pool, gpus] : jobs) {
    shape.insert(shape.end(), {-1, model, pool});
    const bool on_one_node = cluster.node_of(gpus.front()) == cluster.node_of(gpus.back());
    for (const int gpu : gpus) {
      const int node = cluster.node_of(gpu);
      const int slot = on_one_node ? 0 : cluster.slot_of(gpu);
      const int leaf = has_scarce_uplinks(cluster) ? surroundings_[node].leaf : 0;
      shape.insert(shape.end(), {alike ? slot : gpu, renumbered(0, node),
                                 renumbered(1, surroundings_[node].domain), renumbered(2, leaf)});
    }
  }
  return shape;
}

void Contention::update(Floor& floor) {
  if (!std::exchange(changed_, false)) return;
  for (const std::vector<int>& group : groups()) {
    std::vector<PlacedJob> placed(group.size());
    std::ranges::transform(group, placed.begin(), [this](int job) { return tenants_.at(job).placed; });
    const auto [known, is_new] = steps_by_shape_.try_emplace(shape_of(placed));
    if (is_new) known->second = shared_.models.steps_together(placed);
    for (std::size_t index = 0; index < group.size(); ++index) {
      const int job = group[index];
      const JobRun& run = floor.runs[job];
      const Seconds step = known->second[index];
      if (std::exchange(tenants_.at(job).step, step) == step || run.stage != JobStage::running) continue;
      const Seconds alone = shared_.models.alone(placed[index].model, run.pool, run.gpus)->step;
      floor.set_speed(job, floor.speed_on(job, run.pool, run.gpus) * (alone / step));
    }
  }
}

}  // namespace rehearse
