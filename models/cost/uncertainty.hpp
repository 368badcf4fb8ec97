#pragma once

#include <string_view>
#include <vector>

#include "models/architecture/transformer.hpp"
#include "models/cost/constants.hpp"

// The one way from a run to its range, for every kind of workload.
namespace rehearse {

/// A way in which runs differ, and whether this one does. The phrase follows "No measured run has".
struct Feature {
  bool applies;
  std::string phrase;
};

std::string gpu_feature(std::string_view name);
std::string software_feature(std::string_view name);

void add_features(const std::vector<Feature>& features, RunTraits& traits);

/// With what every run has: its software, its model, and so many GPUs of these pools.
RunTraits basic_traits(std::string figure, std::string software, const Transformer& model,
                       const Cluster& cluster, const std::vector<int>& gpus);

/// The entry of `FittedRuns::measured` for a figure.
std::string workload_of_figure(const std::string& figure);

/// The error that is left once these runs have been calibrated on. Only those of its software count.
ModelError error_after(const std::vector<RunTraits>& calibrated, RunTraits run, const ErrorScales& scales);

/// The error under these constants, whose `site` is the run's. Says in `notes` what makes it larger than
/// usual.
ModelError model_error(RunTraits run, const Constants& constants, const SiteConstants& site, Notes& notes);

}  // namespace rehearse
