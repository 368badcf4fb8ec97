#pragma once

#include <map>
#include <set>

#include "models/jobs/job_models.hpp"
#include "models/training/channels.hpp"
#include "scenarios/scenario.hpp"

// A job with a model is a scenario of its own, made of its blocks and of the cluster. Errors name keys under
// `key`.

namespace rehearse {

/// Its keys, before it has a size.
Blocks read_workload(const JobTraits& job, const std::string& key, const Node& document,
                     const Catalogue& catalogue);

/// On so many GPUs of a pool. If it is `resized`, its batch grows until the replicas divide it, since those
/// with one micro-batch more would set the pace.
Scenario workload_on(const JobTraits& job, const std::string& key, const Node& document,
                     const Catalogue& catalogue, const Cluster& cluster, int pool, int gpus, bool resized);

/// Simulates each question once, in a process of its own.
class SimulatedModels : public JobModels {
 public:
  /// The scenario must outlive this.
  SimulatedModels(const Scenario& scenario, Folding folding) : scenario_(scenario), folding_(folding) {}

  std::optional<SimulatedPace> alone(int model, int pool, int gpus) override {
    return at(model, pool, gpus).pace;
  }
  SaveCost save_cost(int model, int pool, int gpus) override;
  std::vector<Seconds> steps_together(const std::vector<PlacedJob>& jobs) override;
  [[nodiscard]] bool feels_placement(int model) const override {
    return traits_of(model).training.has_value();
  }

  /// The widest factor from a step to either end of its 80% range.
  [[nodiscard]] double range() const { return range_; }

  /// The pools that lack a job's precision.
  [[nodiscard]] const std::set<std::string>& obstacles() const { return obstacles_; }

 private:
  struct Sized {
    std::optional<Scenario> scenario;
    std::optional<SimulatedPace> pace;
    std::optional<SaveCost> save;
  };

  [[nodiscard]] const JobTraits& traits_of(int model) const;
  Sized& at(int model, int pool, int gpus);

  const Scenario& scenario_;
  Folding folding_;
  std::map<std::array<int, 3>, Sized> sized_;
  std::set<std::string> obstacles_;
  int simulations_ = 0;
  double range_ = 1;
};

}  // namespace rehearse
