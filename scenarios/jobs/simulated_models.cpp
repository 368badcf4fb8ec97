#include "scenarios/jobs/simulated_models.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "models/reliability/checkpoint.hpp"
#include "models/training/side_by_side.hpp"
#include "scenarios/document.hpp"
#include "scenarios/whole_run/reader.hpp"
#include "scenarios/whole_run/runs.hpp"
#include "sim/isolated.hpp"

namespace rehearse {
namespace {

Node document_of(const JobTraits& job, Node document) {
  document.erase("jobs");
  document.erase("reliability");
  if (job.model) document.put("model", *job.model);
  document.put(job.training ? "training" : "rl", job.training ? *job.training : *job.rl);
  return document;
}

/// The job's scenario calls its keys `training.tp`, where the user's has more in front.
template <class Work>
auto under_key(const std::string& key, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    Place place = error.place();
    if (place.key.starts_with("training") || place.key.starts_with("rl") || place.key == "model")
      place.key = key + "." + place.key;
    throw InputError(place, error.problem());
  }
}

/// RL lays out its roles over a whole cluster, so it gets one of just its own GPUs.
void shrink_cluster(Node& document, const Pool& pool, int index, int gpus) {
  Node& cluster = *document.find("cluster");
  Node own = cluster.find("pools")->children.at(index);
  const int per_node =
      gpus % pool.gpus_per_node == 0 ? pool.gpus_per_node : std::gcd(gpus, pool.gpus_per_node);
  const int nodes = gpus / per_node;
  put_number(own, "nodes", nodes);
  put_number(own, "gpus_per_node", per_node);
  cluster.find("pools")->children = {own};
  for (const char* key : {"slow", "bandwidth_matrix", "wan", "facility"}) cluster.erase(key);
}

}  // namespace

Blocks read_workload(const JobTraits& job, const std::string& key, const Node& document,
                     const Catalogue& catalogue) {
  Blocks blocks =
      under_key(key, [&] { return read_unplanned(document_of(job, document), catalogue).blocks; });
  if (blocks.rl && !blocks.rl->pipelines.empty())
    refuse(key + ".rl.pipelines", "a job is one run; list each pipeline as a job");
  return blocks;
}

Scenario workload_on(const JobTraits& job, const std::string& key, const Node& document,
                     const Catalogue& catalogue, const Cluster& cluster, int pool, int gpus, bool resized) {
  Node own = document_of(job, document);
  if (job.rl) shrink_cluster(own, cluster.pools[pool], pool, gpus);
  if (Node* training = own.find("training")) {
    training->put("pool", Node::scalar(cluster.pools[pool].name, training->place));
    put_number(*training, "gpus", gpus);
    if (resized) {
      const Recipe recipe = read_workload(job, key, document, catalogue).training.value();
      const long round = std::max(1L, gpus / (1L * recipe.tp * recipe.pp * recipe.cp)) * recipe.micro_batch;
      training->erase("dp");
      const long batch = (recipe.global_batch + round - 1) / round * round;
      put_number(*training, "global_batch", static_cast<double>(batch));
    }
  }
  return under_key(key, [&] { return Scenario(std::move(own), catalogue); });
}

const JobTraits& SimulatedModels::traits_of(int model) const {
  const JobsRecipe& recipe = scenario_.jobs().recipe;
  const auto classes = static_cast<int>(recipe.classes.size());
  return model < classes ? static_cast<const JobTraits&>(recipe.classes[model])
                         : recipe.list[model - classes];
}

SimulatedModels::Sized& SimulatedModels::at(int model, int pool, int gpus) {
  const auto [known, is_new] = sized_.try_emplace({model, pool, gpus});
  Sized& sized = known->second;
  if (!is_new || gpus > scenario_.cluster().pools[pool].gpus()) return sized;
  try {
    sized.scenario = workload_on(traits_of(model), "jobs", scenario_.document(), scenario_.catalogue(),
                                 scenario_.cluster(), pool, gpus, true);
  } catch (const InputError& error) {
    if (error.place().key.ends_with(".precision"))
      obstacles_.insert(fmt::format("{} cannot run in pool '{}': {}.", traits_of(model).name,
                                    scenario_.cluster().pools[pool].name, error.problem()));
    return sized;  // Otherwise its degrees do not divide this size.
  }
  const Sampled sampled = isolated([&] { return sample_steps(*sized.scenario, folding_); });
  if (!sampled.result.fits()) return sized;
  range_ = std::max(range_, sampled.result["step_high_s"] / sampled.result["step_s"]);
  sized.pace = {sampled.step, condition_of(sized.scenario->cluster(), 1, sampled, {}).working / gpus};
  return sized;
}

SaveCost SimulatedModels::save_cost(int model, int pool, int gpus) {
  Sized& sized = at(model, pool, gpus);
  const Scenario& own = sized.scenario.value();
  if (!sized.save) {
    const Reliability settings = scenario_.reliability().value_or(Reliability());
    sized.save = own.is_rl() ? rehearse::save_cost(own, settings, own.rl().plan.trainer().job,
                                                   own.rl().plan.trainer().plan, folding_)
                             : rehearse::save_cost(own, settings, own.job(), own.plan(), folding_);
  }
  return *sized.save;
}

std::vector<Seconds> SimulatedModels::steps_together(const std::vector<PlacedJob>& jobs) {
  constexpr int kMostSimulations = 5000;
  if (++simulations_ > kMostSimulations)
    refuse("jobs", fmt::format("jobs with a model meet in more than {} ways, each of which is simulated; "
                               "give models to fewer jobs, or use "
                               "placement: topology-aware",
                               kMostSimulations));
  return isolated([&] {
    std::vector<TrainingJob> placed;
    for (const auto& [model, pool, gpus] : jobs) {
      placed.push_back(at(model, pool, static_cast<int>(gpus.size())).scenario->job());
      placed.back().placed = gpus;
    }
    return steps_side_by_side(placed, folding_);
  });
}

}  // namespace rehearse
