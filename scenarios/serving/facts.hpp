#pragma once

#include "models/reliability/bill.hpp"
#include "models/serving/outcome.hpp"
#include "models/serving/plan.hpp"

// What the parts of a serving result are derived from.
namespace rehearse {

struct ServingFacts {
  const ServingJob& job;
  const ServingPlan& plan;
  const ServingOutcome& outcome;
  RequestRecord all;
  Bill bill;
  double tpot_range = 1;  ///< The factor from a time to either end of its 80% range.
  double ttft_range = 1;
  double strain = 0;  ///< As `strain_of` gives it.

  /// Calls `visit(service, plan, record)` for each kind of replica.
  template <class Visit>
  void for_each_kind(const Visit& visit) const {
    for (std::size_t service = 0; service < plan.services.size(); ++service) {
      const ServicePlan& own = plan.services[service];
      for (std::size_t kind = 0; kind < own.replicas.size(); ++kind)
        visit(own, own.replicas[kind], outcome.replicas[service][kind]);
    }
  }

  [[nodiscard]] GenerationCounts counts() const;

  /// Summed over the GPUs.
  [[nodiscard]] EngineTimes gpu_times() const;
  [[nodiscard]] Seconds held_gpu_time() const;

  /// The requests that count towards attainment: all, unless `stop_after` cut some off.
  [[nodiscard]] double judged(const RequestRecord& record) const {
    return outcome.starved ? record.sent : record.finished() + record.refused + record.too_long;
  }
  [[nodiscard]] double attainment(const RequestRecord& record) const {
    return record.attained / std::max(1.0, judged(record));
  }

  /// Of the class that has the least.
  [[nodiscard]] double least_attainment() const;

  /// Whether every class comes at a rate of its own.
  [[nodiscard]] bool has_rate() const;

  /// Whether requests came faster than they were served.
  [[nodiscard]] bool is_overloaded() const;
  [[nodiscard]] bool has_backlog() const;
};

/// A steady rate over what the busiest service could keep up, as estimated. A short overload only fills the
/// batches, and leaves no queue. 0 if the rate varies, or the run is long enough to show that itself.
double strain_of(const ServingFacts& facts);

/// Empty if there are none.
std::optional<double> mean_s(const std::vector<Seconds>& times);
std::optional<double> quantile_s(const std::vector<Seconds>& sorted, double share);

std::vector<Split> serving_splits(const ServingFacts& facts);
std::vector<Table> serving_tables(const ServingFacts& facts);
std::vector<std::string> serving_findings(const ServingFacts& facts);
std::optional<Misfit> serving_misfit(const ServingFacts& facts);

}  // namespace rehearse
