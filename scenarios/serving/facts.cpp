#include "scenarios/serving/facts.hpp"

#include <numeric>

#include "models/serving/arrival_times.hpp"
#include "sim/quantile.hpp"

namespace rehearse {

GenerationCounts ServingFacts::counts() const {
  GenerationCounts sum;
  for_each_kind(
      [&](const ServicePlan&, const ReplicaPlan&, const ReplicaRecord& record) { sum += record.counts; });
  return sum;
}

EngineTimes ServingFacts::gpu_times() const {
  EngineTimes sum;
  for_each_kind([&](const ServicePlan&, const ReplicaPlan& kind, const ReplicaRecord& record) {
    sum += record.counts.times * kind.serving.replica_gpus();
  });
  return sum;
}

Seconds ServingFacts::held_gpu_time() const {
  Seconds sum;
  for_each_kind([&](const ServicePlan&, const ReplicaPlan& kind, const ReplicaRecord& record) {
    sum += record.held * kind.serving.replica_gpus();
  });
  return sum;
}

double ServingFacts::least_attainment() const {
  double least = attainment(all);
  for (const RequestRecord& each : outcome.classes)
    least = std::min(least, judged(each) > 0 ? attainment(each) : 1);
  return least;
}

bool ServingFacts::has_rate() const {
  return outcome.last_arrival > Seconds() &&
         std::ranges::all_of(job.recipe.requests,
                             [](const RequestClass& each) { return rate_of(each, 1).has_value(); });
}

bool ServingFacts::is_overloaded() const {
  constexpr double kFewest = 16;
  constexpr double kShare = 0.03;
  return outcome.backlog > std::max(kFewest, kShare * all.sent);
}

std::optional<double> mean_s(const std::vector<Seconds>& times) {
  if (times.empty()) return std::nullopt;
  return std::accumulate(times.begin(), times.end(), Seconds()).value() / static_cast<double>(times.size());
}

std::optional<double> quantile_s(const std::vector<Seconds>& sorted, double share) {
  return sorted.empty() ? std::nullopt : std::optional(quantile_of(sorted, share).value());
}

}  // namespace rehearse
