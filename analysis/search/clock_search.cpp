#include <fmt/format.h>

#include "analysis/search/deployments.hpp"
#include "analysis/search/highest_load.hpp"

namespace rehearse {
namespace {

constexpr const char* kEnergy = "million_tokens_joules";

/// Lowers the clock of each kind of replica in turn, for as long as that saves energy within the targets.
std::optional<Found> with_best_clocks(const SearchRequest& request, const ServingRecipe& recipe, Found found,
                                      const std::vector<std::string>& keys, Simulator& simulator) {
  const auto point_at = [&](const std::vector<std::string>& settings) {
    const LoadTrial trial = try_load(simulator, request.document, settings, recipe.load_factor);
    return trial.meets_targets() && trial.simulated.result->has(kEnergy)
               ? std::optional(trial.simulated.point())
               : std::nullopt;
  };
  std::vector<std::string>& settings = found.change.settings;
  const std::size_t first = settings.size();
  for (const std::string& key : keys) settings.push_back(key + ".clock=1");
  std::optional<Point> best = point_at(settings);
  std::vector<std::string> clocks;
  for (std::size_t kind = 0; best && kind < keys.size(); ++kind) {
    std::string& clock = clocks.emplace_back("1");
    for (int percent = 95; percent >= 30; percent -= 5) {
      std::vector<std::string> slower = settings;
      slower[first + kind] = fmt::format("{}.clock={:g}", keys[kind], percent / 100.0);
      std::optional<Point> point = point_at(slower);
      if (!point || point->value(kEnergy) >= best->value(kEnergy)) break;
      best = std::move(point);
      settings = std::move(slower);
      clock = fmt::format("{:g}", percent / 100.0);
    }
  }
  if (!best) return std::nullopt;
  found.family += fmt::format(" at a clock of {}", fmt::join(clocks, " and "));
  found.objective = best->value(kEnergy);
  found.point = std::move(*best);
  return found;
}

std::vector<std::string> keys_of_kinds(std::size_t kinds, bool listed) {
  std::vector<std::string> keys(kinds, "serving.replicas");
  for (std::size_t kind = 0; listed && kind < kinds; ++kind) keys[kind] += fmt::format(".{}", kind);
  return keys;
}

}  // namespace

SearchOutcome search_clocks(const SearchRequest& request, const ServingJob& job,
                            const Deployments& deployments, Simulator& simulator) {
  SearchOutcome outcome;
  const Node* written = find_path(request.document, "serving.replicas");
  const bool listed = written != nullptr && written->is_list();
  std::vector<std::pair<Found, std::vector<std::string>>> layouts{
      {{.family = "the scenario's layout"}, keys_of_kinds(job.recipe.replicas.size(), listed)}};
  for (const Deployment& each : deployments.searchable() && !job.recipe.autoscaling
                                    ? deployments.candidates(3, outcome.candidates)
                                    : std::vector<Deployment>())
    layouts.emplace_back(Found{{deployments.settings_of(each)}, each.name()},
                         keys_of_kinds(each.sides.size(), listed || each.sides.size() > 1));
  outcome.simulated = std::ssize(layouts);
  ++outcome.candidates;
  std::vector<std::optional<Found>> found(layouts.size());
  simulator.for_each(layouts.size(), [&](std::size_t index) {
    found[index] =
        with_best_clocks(request, job.recipe, layouts[index].first, layouts[index].second, simulator);
  });
  for (std::optional<Found>& each : found) {
    if (each) outcome.ranked.push_back(std::move(*each));
  }
  outcome.failure =
      "No layout meets the targets at this load, even at the full clock, or its GPUs have no tdp.";
  if (outcome.ranked.empty()) return outcome;
  std::ranges::stable_sort(outcome.ranked, {}, &Found::objective);
  const Found& best = outcome.ranked.front();
  Table& table = outcome.runners_up.emplace(
      Table{"runners_up",
            "Other layouts, each at its best clocks",
            {{kEnergy, "a million tokens", Unit::joules}, {"slower", "more energy", Unit::share}}});
  for (const Found& each : std::span(outcome.ranked).subspan(1)) {
    table.row_names.push_back(each.family);
    table.rows.push_back({each.objective, each.objective / best.objective - 1});
  }
  const Point given = simulator.simulate(request.document, {}).point();
  outcome.headline = fmt::format(
      "The least energy within the targets takes {}: {:.1f}% less than the scenario as it is, with hosts and "
      "cooling.",
      best.family, 100 * (1 - best.objective / given.value(kEnergy)));
  return outcome;
}

}  // namespace rehearse
