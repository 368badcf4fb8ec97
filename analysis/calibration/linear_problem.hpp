#pragma once

#include <cmath>
#include <map>
#include <utility>

#include "analysis/calibration/observation.hpp"

namespace rehearse {

/// Observations in terms of unknowns. An unknown is the logarithm of the factor by which one entry moves one
/// constant, for itself and for all that inherit from it; or by which one site does, for itself.
class LinearProblem {
 public:
  struct Unknown {
    std::string owner;  ///< The entry, or the site.
    double spread = 0;  ///< Of its prior.
    double current = 0;
    bool is_site_effect = false;  ///< It needs no evidence.
    bool set_aside = false;       ///< It is in no profile.
  };

  /// A constant as some observations have it. Its logarithms are relative to its start.
  struct Constant {
    Lineage lineage;  ///< Empty if it is set aside.
    std::string name;
    std::vector<int> unknowns;
    double current = 0;
    double low = -HUGE_VAL;
    double high = HUGE_VAL;
  };

  struct Row {
    const Observation* observation;
    double weight;
    std::vector<std::pair<int, double>> elasticities;  ///< By constant.
  };

  /// Both must outlive this.
  LinearProblem(const FitRules& rules, const Linearisation& linearisation);

  /// Robust errors plus priors, with the gradient unless that is empty. `moves` are the unknowns in units of
  /// their spreads.
  double cost(const std::vector<double>& moves, std::vector<double>& gradient) const;

  /// The logarithm of each constant.
  [[nodiscard]] std::vector<double> logs_at(const std::vector<double>& moves) const;

  /// In units of its noise.
  [[nodiscard]] double error_of(const Row& row, const std::vector<double>& logs) const;

  /// The fewest values that give every constant its move.
  [[nodiscard]] Profile changes_at(const std::vector<double>& moves) const;

  std::vector<Unknown> unknowns;
  std::vector<Constant> constants;
  std::vector<Row> rows;

 private:
  using Address = std::pair<std::string, std::string>;

  [[nodiscard]] bool is_of_own_runs() const {
    return rules_.reach == Reach::own_entries && !rules_.of_benchmarks;
  }
  [[nodiscard]] double moved_so_far(const Lineage& lineage, const std::string& name) const;
  [[nodiscard]] std::vector<std::size_t> moving_levels(const Lineage& lineage) const;
  int unknown_of(const std::string& name, Unknown unknown);
  int constant_of(const Lineage& lineage, const std::string& name);
  int constant_at_sites(const Observation& observation, const Lineage& lineage, const std::string& name);
  void add_row(const Observation& observation, double weight);

  const FitRules& rules_;
  Profile current_;
  double knee_ = 1;  // In noises. One or two runs have no others to show them to be outliers.
  std::map<Address, int> unknown_ids_;
  std::map<Address, int> constant_ids_;
};

}  // namespace rehearse
