#include "scenarios/jobs/job_scenario.hpp"

#include <algorithm>

#include "models/training/recipe_checks.hpp"
#include "scenarios/document.hpp"
#include "scenarios/training/reader.hpp"
#include "sim/append.hpp"

namespace rehearse {
namespace {

Node document_of(const JobScenario& own, bool inherits_reliability) {
  const JobTraits& job = own.job;
  Node document = own.queue;
  document.erase("jobs");
  if (!inherits_reliability) document.erase("reliability");
  if (own.reliability) document.put("reliability", *own.reliability);
  if (job.model) document.put("model", *job.model);
  document.put(job.work().name, job.work());
  return document;
}

/// The job's scenario calls its keys `training.tp`, where the user's has more in front.
template <class Work>
auto under_key(const JobScenario& own, const Work& work) {
  try {
    return work();
  } catch (InputError& error) {
    Place place = error.place();
    const std::string block = place.key.substr(0, place.key.find('.'));
    if (block == own.job.work().name || place.key == "model" || (block == "reliability" && own.reliability))
      place.key = own.key + "." + place.key;
    error.move_to(place);
    throw;
  }
}

/// A class's sizes are tried one by one, and a mistake must not pass for a size that is invalid.
void check_on_any_gpus(const Blocks& blocks) {
  TrainingJob job{.model = blocks.model, .recipe = blocks.training.value()};
  Notes ignored;
  job.recipe.dataset.reset();
  settle_data(job.model, job.recipe, ignored);
  check(job.model);
  check_tuning(job);
}

void free_size(const RlRecipe& recipe, Node& rl) {
  rl.erase("gpus");
  const bool generators = only_generators_resize(recipe);
  if (Node* role = rl.find(generators ? "rollout" : "train")) role->erase(generators ? "gpus" : "dp");
}

}  // namespace

Blocks JobScenario::blocks() const {
  return under_key(*this, [&] {
    const Node document = document_of(*this, false);
    Blocks read = read_unplanned(document, catalogue).blocks;
    if (read.training) locating_errors(document, [&] { check_on_any_gpus(read); });
    return read;
  });
}

Scenario JobScenario::on(const Grant& grant, bool resized) const {
  Node document = document_of(*this, grant.queue_draws_faults);
  if (Node* training = document.find("training"); training != nullptr && resized) {
    const Recipe recipe = blocks().training.value();
    const long replicas = std::max(1L, std::ssize(grant.gpus) / (1L * recipe.tp * recipe.pp * recipe.cp));
    for (const char* size : {"dp", "gpus"}) training->erase(size);
    put_number(*training, "global_batch", static_cast<double>(recipe.batch_for(replicas)));
  }
  if (job.rl && job.elastic) free_size(blocks().rl.value(), *document.find("rl"));
  return under_key(*this, [&] { return Scenario(std::move(document), catalogue, grant); });
}

std::vector<int> first_gpus(const Cluster& cluster, const std::vector<int>& by_pool,
                            const std::vector<int>& nodes) {
  std::vector<int> gpus;
  std::vector<int> named(by_pool.size());
  for (const int node : nodes) ++named[cluster.pool_of_node(node)];
  for (const int node : nodes) {
    const int pool = cluster.pool_of_node(node);
    append(gpus, GpuRange{cluster.first_gpu_of_node(node), by_pool[pool] / named[pool]}.numbers());
  }
  for (int pool = 0; nodes.empty() && pool < std::ssize(by_pool); ++pool)
    append(gpus, GpuRange{cluster.first_gpu(pool), by_pool[pool]}.numbers());
  return gpus;
}

std::vector<int> all_in(const Cluster& cluster, int pool, int gpus) {
  std::vector<int> by_pool(cluster.pools.size());
  by_pool[pool] = gpus;
  return by_pool;
}

}  // namespace rehearse
