#include "analysis/calibration/fit.hpp"

#include <nlopt.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <utility>

#include "analysis/statistics.hpp"

namespace rehearse {
namespace {

ConstantInfo info_of(const Lineage& lineage, const std::string& name) {
  const std::vector<ConstantInfo> infos =
      constants_of_group(lineage.front().substr(0, lineage.front().find('.')));
  return *std::ranges::find(infos, name, &ConstantInfo::name);
}

/// Among the built-in constants, a GPU that is `like` another has none of its own: its measurements move
/// both.
Lineage shared_with_equals(Lineage lineage) {
  constexpr std::size_t kWithLike = 4;  // Generic, its architecture, that other GPU, and itself.
  if (lineage.front() == "gpus.generic" && lineage.size() == kWithLike) lineage.pop_back();
  return lineage;
}

/// An observation that is only a bound has no error on its good side.
double beyond_bound(double residual, Observation::Bound bound) {
  if (bound == Observation::Bound::at_most) return std::max(0.0, residual);
  return bound == Observation::Bound::at_least ? std::min(0.0, residual) : residual;
}

/// Minimises robust errors plus priors. An unknown is the logarithm of the factor by which one entry moves
/// one constant, for itself and for all that inherit from it.
class Problem {
 public:
  Problem(const FitRules& rules, const Linearisation& linearisation, double trust)
      : rules_(rules), current_(overlaid(rules.start, linearisation.changes)), trust_(trust) {
    std::map<std::string, double> sizes;
    for (const Observation& observation : linearisation.observations) ++sizes[observation.group];
    for (const Observation& observation : linearisation.observations) {
      add_row(observation, std::min(1.0, rules.group_weight / sizes[observation.group]));
    }
  }

  Profile solve() {
    if (unknowns_.empty()) return {};
    std::vector<double> moves;
    std::vector<double> lowest;
    std::vector<double> highest;
    for (const Unknown& unknown : unknowns_) {
      // The data must say about as much as the prior does.
      const bool determined = unknown.information * unknown.spread * unknown.spread > 0.25;
      moves.push_back(determined ? unknown.current / unknown.spread : 0);
      const double trust = unknown.of_site ? kMostAtASite : trust_;
      lowest.push_back(determined ? (unknown.current - trust) / unknown.spread : 0);
      highest.push_back(determined ? (unknown.current + trust) / unknown.spread : 0);
    }
    nlopt::opt optimiser(nlopt::LD_LBFGS, static_cast<unsigned>(moves.size()));
    optimiser.set_min_objective([](const std::vector<double>& at, std::vector<double>& gradient,
                                   void* self) { return static_cast<Problem*>(self)->cost(at, gradient); },
                                this);
    optimiser.set_lower_bounds(lowest);
    optimiser.set_upper_bounds(highest);
    optimiser.set_ftol_rel(1e-10);
    optimiser.set_maxeval(2000);
    try {
      double least = 0;
      optimiser.optimize(moves, least);
    } catch (const std::runtime_error&) {
      // A line search that rounding stops still leaves the best point so far.
    }
    return profile_at(moves);
  }

 private:
  // Hosts and releases differ by more than the doubt about a usual one.
  static constexpr double kSitesOverPrior = 2.5;
  static constexpr double kMostAtASite = 1.5;

  struct Unknown {
    Lineage lineage;  // Down to its entry.
    std::string name;
    double spread = 0;
    double current = 0;
    double information = 0;
    bool of_site = false;
  };
  struct Constant {
    std::vector<int> unknowns;
    double current = 0;  // The logarithms of its value, and of its plausible range, over its start.
    double low = 0;
    double high = 0;
    bool capped = false;  // Nothing lets it pass `high`.
  };
  struct Row {
    const Observation* observation;
    double weight;
    std::vector<std::pair<int, double>> elasticities;
  };

  [[nodiscard]] double moved_so_far(const Lineage& lineage, const std::string& name) const {
    return lineage.empty()
               ? 0
               : std::log(look_up(current_, lineage, name) / look_up(rules_.start, lineage, name));
  }

  int unknown_of(const Lineage& lineage, const std::string& name, double spread) {
    const auto [entry, is_new] =
        unknown_ids_.try_emplace({lineage.back(), name}, static_cast<int>(unknowns_.size()));
    if (is_new) {
      const double inherited =
          rules_.reach == Reach::ancestors ? moved_so_far({lineage.begin(), lineage.end() - 1}, name) : 0;
      unknowns_.push_back({lineage, name, spread, moved_so_far(lineage, name) - inherited});
    }
    return entry->second;
  }

  // An entry that moves alone stands for its ancestors too, so it gets the freedom of two.
  int constant_of(const Lineage& lineage, const std::string& name) {
    const auto [entry, is_new] =
        constant_ids_.try_emplace({lineage.back(), name}, static_cast<int>(constants_.size()));
    if (!is_new) return entry->second;
    const ConstantInfo info = info_of(lineage, name);
    const double start = look_up(rules_.start, lineage, name);
    Constant constant{
        {}, moved_so_far(lineage, name), std::log(info.low / start), std::log(info.high / start)};
    // The model stops a link at its line rate, so a higher efficiency would only stand in for a gain.
    const bool own_efficiency = name == "efficiency" && rules_.reach == Reach::own_entries;
    if (own_efficiency) constant.high = std::max(0.0, std::log(rules_.most_efficiency / start));
    // Runs cannot tell a fast GPU from lean software, and only software has no datasheet.
    constant.capped = own_efficiency || name == "sustained";
    if (rules_.reach == Reach::own_entries)
      constant.unknowns = {unknown_of(lineage, name, 1.5 * info.spread)};
    // Kinds of link have too little in common to teach each other.
    const int unshared = lineage.front() == "links.generic" ? 1 : 0;
    for (auto end = lineage.begin() + unshared; rules_.reach == Reach::ancestors && end != lineage.end();) {
      const Lineage ancestor(lineage.begin(), ++end);
      if (!rules_.frozen.contains(ancestor.back()))
        constant.unknowns.push_back(unknown_of(ancestor, name, info.spread));
    }
    constants_.push_back(std::move(constant));
    return entry->second;
  }

  /// The constant as the observation's sites have it.
  int constant_at(const Observation& observation, int shared, const Lineage& lineage,
                  const std::string& name) {
    if (observation.sites.empty()) return shared;
    const std::string group = lineage.front() + " at ";
    const auto [entry, is_new] = constant_ids_.try_emplace(
        {lineage.back() + " at " + observation.sites.back(), name}, static_cast<int>(constants_.size()));
    if (!is_new) return entry->second;
    Constant constant = constants_[shared];
    constant.low = -(constant.high = HUGE_VAL);
    for (const std::string& site : observation.sites) {
      const auto [id, is_first] =
          unknown_ids_.try_emplace({group + site, name}, static_cast<int>(unknowns_.size()));
      if (is_first)
        unknowns_.push_back(
            {.name = name, .spread = kSitesOverPrior * info_of(lineage, name).spread, .of_site = true});
      constant.unknowns.push_back(id->second);
    }
    constants_.push_back(std::move(constant));
    return entry->second;
  }

  void add_row(const Observation& observation, double weight) {
    Row row{&observation, weight, {}};
    for (const auto& [lineage, name, elasticity] : observation.sensitivities) {
      const Lineage& moved = rules_.reach == Reach::ancestors ? shared_with_equals(lineage) : lineage;
      const int constant = constant_at(observation, constant_of(moved, name), moved, name);
      row.elasticities.emplace_back(constant, elasticity);
      for (const int unknown : constants_[constant].unknowns)
        unknowns_[unknown].information += weight * std::pow(elasticity / observation.noise, 2);
    }
    rows_.push_back(std::move(row));
  }

  /// The pseudo-Huber loss of a row, which grows only linearly for outliers, with its slopes added to
  /// `slopes`.
  double row_cost(const Row& row, const std::vector<double>& logs, std::vector<double>& slopes) const {
    const Observation& observation = *row.observation;
    double residual = observation.residual;
    for (const auto& [constant, elasticity] : row.elasticities)
      residual += elasticity * (logs[constant] - constants_[constant].current);
    const double z = beyond_bound(residual, observation.bound) / observation.noise;
    const double root = std::sqrt(1 + z * z);
    for (const auto& [constant, elasticity] : row.elasticities)
      slopes[constant] += row.weight * z / root / observation.noise * elasticity;
    return row.weight * (root - 1);
  }

  /// `moves` are the unknowns in units of their priors' spreads.
  double cost(const std::vector<double>& moves, std::vector<double>& gradient) const {
    // Shared constants must stay plausible. A user's may leave the range if the data insist, and get a
    // warning.
    constexpr double kFirm = 2500;
    constexpr double kYielding = 10;
    double total = 0;
    std::vector<double> logs;
    std::vector<double> slopes;
    for (const Constant& constant : constants_) {
      double log = 0;
      for (const int unknown : constant.unknowns) log += moves[unknown] * unknowns_[unknown].spread;
      const double beyond = log - std::clamp(log, constant.low, constant.high);
      const bool firm = rules_.reach == Reach::ancestors || (constant.capped && beyond > 0);
      const double stiffness = firm ? kFirm : kYielding;
      total += stiffness * beyond * beyond / 2;
      logs.push_back(log);
      slopes.push_back(stiffness * beyond);
    }
    for (const Row& row : rows_) total += row_cost(row, logs, slopes);
    for (const double move : moves) total += move * move / 2;
    if (gradient.empty()) return total;
    gradient = moves;
    for (std::size_t index = 0; index < constants_.size(); ++index) {
      for (const int unknown : constants_[index].unknowns)
        gradient[unknown] += slopes[index] * unknowns_[unknown].spread;
    }
    return total;
  }

  [[nodiscard]] Profile profile_at(const std::vector<double>& moves) const {
    Profile changes;
    for (const Unknown& unknown : unknowns_) {
      double log = 0;
      for (const std::string& entry : unknown.lineage) {
        const auto id = unknown_ids_.find({entry, unknown.name});
        const bool counts =
            id != unknown_ids_.end() && (rules_.reach == Reach::ancestors || entry == unknown.lineage.back());
        if (counts) log += moves[id->second] * unknowns_[id->second].spread;
      }
      if (log != 0)
        changes[unknown.lineage.back()][unknown.name] =
            look_up(rules_.start, unknown.lineage, unknown.name) * std::exp(log);
    }
    return changes;
  }

  using Address = std::pair<std::string, std::string>;

  const FitRules& rules_;
  Profile current_;
  double trust_;
  std::vector<Unknown> unknowns_;
  std::vector<Constant> constants_;
  std::vector<Row> rows_;
  std::map<Address, int> unknown_ids_;
  std::map<Address, int> constant_ids_;
};

/// The largest change in the logarithm of a prediction.
double distance(const std::vector<Observation>& before, const std::vector<Observation>& after) {
  double largest = 0;
  for (std::size_t index = 0; index < std::min(before.size(), after.size()); ++index) {
    largest = std::max(largest, std::abs(before[index].residual - after[index].residual));
  }
  return largest;
}

/// The relative errors of time or of memory, averaged in each group and summed over the groups.
double summed_error(const std::vector<Observation>& observations, bool of_memory) {
  std::map<std::string, std::vector<double>> groups;
  for (const Observation& each : observations) {
    if (each.of_memory == of_memory)
      groups[each.group].push_back(std::abs(std::expm1(beyond_bound(each.residual, each.bound))));
  }
  double sum = 0;
  for (const auto& [group, errors] : groups) sum += mean_of(errors, std::identity());
  return sum;
}

// The fit minimises a robust loss, which is not the mean error that users judge it by.
void undo_if_worse(Linearisation& fitted, const std::vector<Observation>& start, bool of_memory) {
  if (summed_error(fitted.observations, of_memory) <= summed_error(start, of_memory)) return;
  for (auto& [entry, values] : fitted.changes) {
    std::erase_if(values, [&, &owner = entry](const auto& value) {
      return (info_of({owner}, value.first).evidence == Evidence::memory) == of_memory;
    });
  }
  std::erase_if(fitted.changes, [](const auto& entry) { return entry.second.empty(); });
  for (std::size_t index = 0; index < std::min(start.size(), fitted.observations.size()); ++index) {
    if (start[index].of_memory == of_memory) fitted.observations[index] = start[index];
  }
}

}  // namespace

Profile solve(const FitRules& rules, const Linearisation& linearisation, double trust) {
  return Problem(rules, linearisation, trust).solve();
}

// Critical paths and the choice of tiles or protocols jump, so the steps shrink to keep them from cycling.
Linearisation fit(const FitRules& rules,
                  const std::function<std::vector<Observation>(const Profile& changes)>& observe) {
  constexpr double kSettled = 0.005;
  constexpr std::array kTrusts{0.5, 0.5, 0.4, 0.3, 0.2, 0.15, 0.1, 0.05};
  static_assert(kTrusts.size() + 1 == kMostObservingPasses);
  const std::vector<Observation> start = observe({});
  Linearisation latest{{}, start};
  for (const double trust : kTrusts) {
    const Profile changes = solve(rules, latest, trust);
    Linearisation next{changes, observe(changes)};
    const bool settled = distance(latest.observations, next.observations) < kSettled;
    latest = std::move(next);
    if (settled) break;
  }
  for (const bool of_memory : {false, true}) undo_if_worse(latest, start, of_memory);
  return latest;
}

}  // namespace rehearse
