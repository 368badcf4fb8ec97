#include "models/training/allocation/allocation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "models/training/allocation/balance.hpp"
#include "models/training/listed_layout.hpp"
#include "models/training/recipe_checks.hpp"

namespace rehearse {
namespace {

Assignment assignment_for(const TrainingJob& job) {
  return ActivePolicy<AllocationPolicy>(job.recipe.allocation.value_or("even"), job.cluster).decide(job);
}

void adopt(Assignment assignment, TrainingJob& job) {
  Recipe& recipe = job.recipe;
  const GpuRange available = available_gpus(job);
  const GpuRange gpus = assignment.gpus;
  if (gpus.count < 1 || available.shared_with(gpus) < gpus.count)
    refuse("training.allocation", fmt::format("the job may have GPUs {} to {}, and not {} from {} on",
                                              available.first, available.end() - 1, gpus.count, gpus.first));
  if (gpus.count < available.count) {
    recipe.pool.reset();
    recipe.first_gpu = gpus.first;
    recipe.gpus = gpus.count;
  }
  if (!assignment.stages.empty()) adopt_stages(std::move(assignment.stages), recipe);
}

}  // namespace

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

Balancing balancing_of(const Recipe& recipe) {
  return traits_of<AllocationPolicy>(recipe.allocation.value_or("even"), {Balancing::if_unlike}).balancing;
}

void assign(TrainingJob& job) { adopt(assignment_for(job), job); }

void allocate(TrainingJob& job) {
  check(job.model);
  Assignment assignment = assignment_for(job);
  const Balancing balancing = assignment.balancing.value_or(balancing_of(job.recipe));
  const PolicyChoice choice = job.recipe.allocation.value();
  try {
    allocate(job, std::move(assignment), balancing);
    if (choice.is_users()) lay_out(job);
  } catch (const InputError& error) {
    if (choice.is_users()) choice.refuse(Seconds(), error.what());
    throw;
  }
}

void allocate(TrainingJob& job, Assignment assignment, Balancing balancing) {
  if (balancing != Balancing::none && job.recipe.cp_mode == ContextMode::per_sequence)
    refuse("training.cp_mode",
           "per-sequence needs replicas that are all alike; use ring, or allocation: even");
  adopt(std::move(assignment), job);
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
