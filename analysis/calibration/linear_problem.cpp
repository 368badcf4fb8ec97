#include "analysis/calibration/linear_problem.hpp"

#include <algorithm>
#include <numbers>

namespace rehearse {
namespace {

constexpr double kOwnSpread = 1.5;
constexpr double kFewestToOutvote = 4;

/// The pseudo-Huber loss and its slope. Beyond the knee it grows only linearly.
std::pair<double, double> robust_loss(double error, double knee) {
  const double root = std::hypot(1.0, error / knee);
  return {knee * knee * (root - 1), error / root};
}

bool is_of_sites(const Lineage& lineage) { return lineage.front() == "sites.generic"; }

Lineage first_of(const Lineage& lineage, std::size_t count) {
  return {lineage.begin(), lineage.begin() + static_cast<std::ptrdiff_t>(count)};
}

}  // namespace

LinearProblem::LinearProblem(const FitRules& rules, const Linearisation& linearisation)
    : rules_(rules), current_(overlaid(rules.start, linearisation.changes)) {
  std::map<std::string, double> sizes;
  for (const Observation& observation : linearisation.observations) ++sizes[observation.group];
  const auto times = std::ranges::count(linearisation.observations, false, &Observation::of_memory);
  if (is_of_own_runs()) knee_ = std::max(1.0, kFewestToOutvote / std::max(1.0, static_cast<double>(times)));
  for (const Observation& observation : linearisation.observations)
    add_row(observation, std::min(1.0, rules.group_weight / sizes[observation.group]));
}

double LinearProblem::moved_so_far(const Lineage& lineage, const std::string& name) const {
  return lineage.empty() ? 0
                         : std::log(look_up(current_, lineage, name) / look_up(rules_.start, lineage, name));
}

/// The lengths of the lineages whose last entries may move.
std::vector<std::size_t> LinearProblem::moving_levels(const Lineage& lineage) const {
  if (is_of_sites(lineage)) return {2, 3};
  if (rules_.reach == Reach::own_entries) return {lineage.size()};
  // Kinds of link have too little in common to teach each other. Runs cannot tell a GPU from its site, so
  // they stop at its architecture.
  const std::size_t first = lineage.front() == "links.generic" ? 2 : 1;
  const bool stops = lineage.front() == "gpus.generic" && !rules_.of_benchmarks;
  const std::size_t last = stops ? std::min<std::size_t>(2, lineage.size()) : lineage.size();
  std::vector<std::size_t> levels;
  for (std::size_t level = first; level <= last; ++level) {
    if (!rules_.frozen.contains(lineage[level - 1])) levels.push_back(level);
  }
  return levels;
}

int LinearProblem::unknown_of(const std::string& name, Unknown unknown) {
  const auto [entry, is_new] =
      unknown_ids_.try_emplace({unknown.owner, name}, static_cast<int>(unknowns.size()));
  if (is_new) unknowns.push_back(std::move(unknown));
  return entry->second;
}

int LinearProblem::constant_of(const Lineage& lineage, const std::string& name) {
  const auto [entry, is_new] =
      constant_ids_.try_emplace({lineage.back(), name}, static_cast<int>(constants.size()));
  if (!is_new) return entry->second;
  const ConstantInfo info = constant_info(lineage.front(), name);
  const double start = look_up(rules_.start, lineage, name);
  Constant constant{lineage,
                    name,
                    {},
                    moved_so_far(lineage, name),
                    std::log(info.low / start),
                    std::log(info.high / start)};
  const bool own = rules_.reach == Reach::own_entries;
  if (own && name == "efficiency") constant.high = std::max(0.0, std::log(rules_.most_efficiency / start));
  // A site's two levels share one spread. An entry that moves alone stands for its ancestors too.
  const double alone = own ? kOwnSpread : rules_.shared_spread;
  const double spread = info.spread * (is_of_sites(lineage) ? 1 / std::numbers::sqrt2 : alone);
  double above = 0;
  for (const std::size_t level : moving_levels(lineage)) {
    const double moved = moved_so_far(first_of(lineage, level), name);
    constant.unknowns.push_back(
        unknown_of(name, {lineage[level - 1], spread, moved - above, is_of_sites(lineage)}));
    above = moved;
  }
  constants.push_back(std::move(constant));
  return entry->second;
}

/// What the observation's sites add to a constant, which no bound limits.
int LinearProblem::constant_at_sites(const Observation& observation, const Lineage& lineage,
                                     const std::string& name) {
  const auto [entry, is_new] = constant_ids_.try_emplace(
      {lineage.back() + " at " + observation.sites.back(), name}, static_cast<int>(constants.size()));
  if (!is_new) return entry->second;
  std::vector<std::string> owners;
  for (const std::string& site : observation.sites) {
    if (!is_of_sites(lineage) || lineage.size() == 1) owners.push_back(lineage.front() + " at " + site);
    for (std::size_t level = 1; is_of_sites(lineage) && level < lineage.size(); ++level)
      owners.push_back(lineage[level] + " at " + site);
  }
  const double spread = constant_info(lineage.front(), name).spread *
                        (is_of_sites(lineage) ? 1 / std::sqrt(owners.size()) : rules_.site_spread);
  Constant constant{.name = name};
  for (const std::string& owner : owners)
    constant.unknowns.push_back(unknown_of(name, {owner, spread, 0, true, true}));
  constants.push_back(std::move(constant));
  return entry->second;
}

void LinearProblem::add_row(const Observation& observation, double weight) {
  Row row{&observation, weight, {}};
  const bool sets_aside = !observation.sites.empty();
  for (const auto& [lineage, name, elasticity] : observation.sensitivities) {
    if (!sets_aside || !is_of_sites(lineage))
      row.elasticities.emplace_back(constant_of(lineage, name), elasticity);
    if (sets_aside && (is_of_sites(lineage) || rules_.site_spread > 0))
      row.elasticities.emplace_back(constant_at_sites(observation, lineage, name), elasticity);
  }
  rows.push_back(std::move(row));
}

std::vector<double> LinearProblem::logs_at(const std::vector<double>& moves) const {
  std::vector<double> logs(constants.size());
  for (std::size_t index = 0; index < logs.size(); ++index) {
    for (const int unknown : constants[index].unknowns)
      logs[index] += moves[unknown] * unknowns[unknown].spread;
  }
  return logs;
}

double LinearProblem::error_of(const Row& row, const std::vector<double>& logs) const {
  double residual = row.observation->residual;
  for (const auto& [constant, elasticity] : row.elasticities)
    residual += elasticity * (logs[constant] - constants[constant].current);
  return row.observation->beyond_bound(residual) / row.observation->noise;
}

// Runs may be outliers, and so may a user's site. A stiff spring holds the bounds.
double LinearProblem::cost(const std::vector<double>& moves, std::vector<double>& gradient) const {
  constexpr double kStiffness = 20000;
  const std::vector<double> logs = logs_at(moves);
  std::vector<double> slopes(logs.size());
  double total = 0;
  for (std::size_t index = 0; index < logs.size(); ++index) {
    const double beyond = logs[index] - std::clamp(logs[index], constants[index].low, constants[index].high);
    total += kStiffness * beyond * beyond / 2;
    slopes[index] = kStiffness * beyond;
  }
  for (const Row& row : rows) {
    const auto [loss, slope] = robust_loss(error_of(row, logs), row.observation->of_memory ? 1 : knee_);
    total += row.weight * loss;
    for (const auto& [constant, elasticity] : row.elasticities)
      slopes[constant] += row.weight * slope / row.observation->noise * elasticity;
  }
  for (std::size_t index = 0; index < moves.size(); ++index) {
    const double move = moves[index];
    const auto [loss, slope] = is_of_own_runs() && unknowns[index].is_site_effect
                                   ? robust_loss(move, 1)
                                   : std::pair(move * move / 2, move);
    total += loss;
    if (!gradient.empty()) gradient[index] = slope;
  }
  if (gradient.empty()) return total;
  for (std::size_t index = 0; index < constants.size(); ++index) {
    for (const int unknown : constants[index].unknowns)
      gradient[unknown] += slopes[index] * unknowns[unknown].spread;
  }
  return total;
}

Profile LinearProblem::changes_at(const std::vector<double>& moves) const {
  Profile changes;
  Profile all = rules_.start;
  for (const Constant& constant : constants) {
    double log = 0;
    for (std::size_t level = 1; level <= constant.lineage.size(); ++level) {
      const Lineage lineage = first_of(constant.lineage, level);
      for (const int unknown : constant.unknowns)
        log += unknowns[unknown].owner == lineage.back() ? moves[unknown] * unknowns[unknown].spread : 0;
      const double start = look_up(rules_.start, lineage, constant.name);
      const ConstantInfo info = constant_info(lineage.front(), constant.name);
      const double value = log == 0 ? start : std::clamp(start * std::exp(log), info.low, info.high);
      if (value != look_up(all, lineage, constant.name))
        changes[lineage.back()][constant.name] = all[lineage.back()][constant.name] = value;
    }
  }
  return changes;
}

}  // namespace rehearse
