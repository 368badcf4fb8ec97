#include "models/training/allocation/allocation.hpp"

#include <algorithm>

#include "models/training/allocation/balance.hpp"
#include "models/training/listed_layout.hpp"
#include "models/training/recipe_checks.hpp"

namespace rehearse {

std::vector<AllocationPolicy> built_in_policies(std::type_identity<AllocationPolicy> /*kind*/) {
  return {
      {"even",
       "Ranks fill the pools in order, and all get the same work.",
       assign_in_order,
       {Balancing::none}},
      {"fastest-pool",
       "The same on only the pool with the fastest GPUs.",
       assign_to_fastest_pool,
       {Balancing::none}},
      {"proportional",
       "Layers and sequences go by speed, as far as memory allows.",
       assign_in_order,
       {Balancing::always}},
      {"nic-aware",
       "No stage leaves an RDMA domain, so only activations cross (Holmes).",
       assign_by_rdma_domain,
       {Balancing::if_unlike}},
      {"link-aware",
       "Nodes that exchange the most get the fastest links (Pipette).",
       assign_by_link_speed,
       {Balancing::if_unlike}},
  };
}

const AllocationPolicy& allocation_of(const Recipe& recipe) {
  return policy_named<AllocationPolicy>(recipe.allocation.value_or("even"));
}

void assign(TrainingJob& job) {
  Recipe& recipe = job.recipe;
  auto [gpus, stages] = allocation_of(recipe).decide(job);
  if (gpus.count < available_gpus(job).count) {
    recipe.pool.reset();
    recipe.first_gpu = gpus.first;
    recipe.gpus = gpus.count;
  }
  if (!stages.empty()) adopt_stages(std::move(stages), recipe);
}

void allocate(TrainingJob& job) {
  const Balancing balancing = allocation_of(job.recipe).traits.balancing;
  check(job.model);
  if (balancing != Balancing::none && job.recipe.cp_mode == ContextMode::per_sequence)
    refuse("training.cp_mode",
           "per-sequence needs replicas that are all alike; use ring, or allocation: even");
  assign(job);
  if (balancing == Balancing::none) return;
  const Layout layout = lay_out(job);
  check_recipe(job, layout);
  const Lineup lineup(job, Topology(job.cluster), layout);
  if (balancing == Balancing::if_unlike && lineup.is_uniform(job.cluster)) {
    if (!job.recipe.stages.empty()) adopt_stages(listed(job.cluster, lineup), job.recipe);
    return;
  }
  WorkerCosts costs(job);
  adopt_balanced(job, lineup, costs);
}

}  // namespace rehearse
