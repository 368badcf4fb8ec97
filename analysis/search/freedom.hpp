#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/search/search.hpp"
#include "platforms/gpu_range.hpp"
#include "scenarios/workload.hpp"

// What the searches share.
namespace rehearse {

/// Which keys of a workload's block a search may set.
class Freedom {
 public:
  /// Refuses a key of `request.free` that is not among `searchable`. The request must outlive this.
  Freedom(const SearchRequest& request, std::string block, const std::vector<std::string>& searchable);

  [[nodiscard]] bool written(const std::string& key) const { return find_path(written_, key) != nullptr; }
  [[nodiscard]] bool named(const std::string& key) const;
  [[nodiscard]] bool is_free(const std::string& key) const {
    return named(key) || (!confined_ && !written(key));
  }

  /// The values that an imported job's settings allow for a key below `prefix`, where they do not allow all.
  [[nodiscard]] std::map<std::string, std::vector<std::string>> choices(const std::string& prefix) const;
  [[nodiscard]] bool confined() const { return confined_; }

  /// Settings that remove a written `dp` or `stage_layers` below `prefix`, if a key that decides it is named.
  [[nodiscard]] std::vector<std::string> removals(const std::string& prefix) const;

  /// A key that the user frees is searched or refused, never ignored.
  void refuse_named(const std::vector<std::string>& keys, const std::string& reason) const;

 private:
  std::string block_;
  const Node& written_;
  std::vector<std::string> named_;
  bool confined_;
  std::map<std::string, std::vector<std::string>> choices_;
};

/// Why the layouts that were simulated were of no use.
struct Obstacles {
  std::optional<std::string> first_refusal;
  std::optional<Misfit> last_misfit;

  /// Throws if the simulation crashed.
  void add(const Change& change, const Simulated& simulated);

  /// For a search that found nothing: the start of a sentence that says so. If no layout was even valid,
  /// throws the scenario's mistake, which must not pass for a lack of memory.
  [[nodiscard]] std::string verdict(std::int64_t candidates) const;
};

/// Seconds, or for cost the price of those seconds; GPU-seconds unless every pool has a price.
double objective_of(Objective objective, const Cluster& cluster, GpuRange gpus, Seconds step);
double objective_of(Objective objective, const Cluster& cluster, const std::vector<int>& gpus, Seconds step);

std::vector<int> divisors_of(int number, int most);

SearchOutcome search_training(const SearchRequest& request, const Unplanned& scenario, Simulator& simulator);
SearchOutcome search_rl(const SearchRequest& request, const Unplanned& scenario, Simulator& simulator);
SearchOutcome search_serving(const SearchRequest& request, const Unplanned& scenario, Simulator& simulator);

}  // namespace rehearse
