#include "analysis/calibration/proposal.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "analysis/results/odds.hpp"
#include "models/cost/uncertainty.hpp"
#include "scenarios/document.hpp"
#include "scenarios/results/memory_verdict.hpp"
#include "scenarios/workload.hpp"

namespace rehearse {
namespace {

struct PilotRun {
  Change change;
  RunTraits traits;
  double gpus = 0;
  Seconds time;  // Of a step, or of a whole benchmark.
  double range_after = 0;

  [[nodiscard]] Seconds gpu_time() const { return gpus * time; }
};

std::vector<PilotRun> pilots_that_fit(const Scenario& target, int most_gpus, Simulator& simulator) {
  const std::vector<Change> changes = target.workload().pilots(target, most_gpus);
  std::vector<PilotRun> pilots(changes.size());
  simulator.for_each(changes.size(), [&](std::size_t index) {
    const Simulated simulated = simulator.simulate(target.document(), changes[index].settings);
    if (simulated.status != Status::ok) return;
    const Result& result = *simulated.result;
    if (result.has("fit_chance") && result["fit_chance"] < kSafeChance) return;
    pilots[index] = {changes[index], main_error(result.errors).value().run, result["gpus"],
                     Seconds(result[result.has("step_s") ? "step_s" : "duration_s"])};
  });
  std::erase_if(pilots,
                [most_gpus](const PilotRun& each) { return each.gpus == 0 || each.gpus > most_gpus; });
  return pilots;
}

/// Takes the run that narrows the range most, time and again; of those that are nearly as good, the cheapest.
std::vector<PilotRun> most_useful(std::vector<PilotRun> pilots, const ModelError& error) {
  constexpr std::size_t kFewest = 3;
  constexpr std::size_t kMost = 5;
  constexpr double kNearly = 0.9;
  constexpr double kLeastGain = 0.02;
  std::vector<RunTraits> known;
  known.reserve(error.lessons.size() + kMost);
  for (const ModelError::Lesson& lesson : error.lessons) known.push_back(lesson.run);
  std::vector<PilotRun> chosen;
  for (double range = error.range(); !pilots.empty() && chosen.size() < kMost;
       range = chosen.back().range_after) {
    for (PilotRun& pilot : pilots) {
      known.push_back(pilot.traits);
      pilot.range_after = std::pow(error_after(known, error.run, error.scales).range(), error.factor);
      known.pop_back();
    }
    const double narrowest = std::ranges::min(pilots, {}, &PilotRun::range_after).range_after;
    if (chosen.size() >= kFewest && range - narrowest < kLeastGain * (range - 1)) break;
    const double enough = std::max(narrowest, std::lerp(range, narrowest, kNearly));
    const auto best = std::ranges::min_element(pilots, {}, [enough](const PilotRun& each) {
      return std::pair(each.range_after > enough, each.gpu_time());
    });
    known.push_back(best->traits);
    chosen.push_back(std::move(*best));
    pilots.erase(best);
  }
  return chosen;
}

/// Without the keys that it removes, and the names of their blocks.
std::string name_of(const PilotRun& pilot) {
  std::vector<std::string> words;
  for (std::string setting : pilot.change.settings) {
    if (setting.ends_with("=null")) continue;
    std::ranges::replace(setting, '\n', ' ');
    words.push_back(boost::trim_right_copy(setting.substr(setting.find('.') + 1)));
  }
  return fmt::format("{}", fmt::join(words, " "));
}

std::string width_of(double range) {
  return fmt::format("-{:.1f}% to +{:.1f}%", 100 * (1 - 1 / range), 100 * (range - 1));
}

void describe(const std::vector<PilotRun>& chosen, double range, bool has_steps, Result& result) {
  Table table{"runs",
              "The runs, the most useful first",
              {{"gpus", "GPUs", Unit::count},
               {"time_s", has_steps ? "step" : "takes", Unit::seconds},
               {"range_after", "range after", Unit::share}}};
  for (const PilotRun& pilot : chosen) {
    table.row_names.push_back(name_of(pilot));
    table.rows.push_back({pilot.gpus, pilot.time.value(), pilot.range_after - 1});
  }
  result.tables = {table};
  result.metrics = {{{"range", "Range now", Unit::share}, range - 1, true},
                    {{"range_after", "Range after", Unit::share}, chosen.back().range_after - 1, true}};
  result.findings = {
      fmt::format(
          "The 80% range of the {} is {}. The first run below should narrow it to {}, and all {} to {}.",
          has_steps ? "step" : "time per token", width_of(range), width_of(chosen.front().range_after),
          chosen.size(), width_of(chosen.back().range_after)),
      fmt::format("{} Then give calibrate each scenario, with its log after it or with --measured.",
                  has_steps
                      ? "Time a few steps of each after the first; weights may be random unless it generates."
                      : "Benchmark each.")};
}

}  // namespace

ProposedRuns propose_runs(const Node& target, int most_gpus, Simulator& simulator) {
  const Scenario scenario(target);
  const std::vector<PilotRun> pilots = pilots_that_fit(scenario, most_gpus, simulator);
  const Simulated simulated = simulator.simulate(target, {});
  if (!simulated.result) throw SimulationError(simulated.reason);
  ProposedRuns proposal{
      {.title = fmt::format("Runs on up to {} GPUs for {}", most_gpus, simulated.result->title),
       .notes = simulated.result->notes}};
  if (pilots.empty()) {
    proposal.result.misfit =
        no_option(fmt::format("No small version of this fits on {} GPUs; spare more.", most_gpus));
    proposal.result.findings = {proposal.result.misfit->reason};
    return proposal;
  }
  const ModelError error = main_error(simulated.result->errors).value();
  const std::vector<PilotRun> chosen = most_useful(pilots, error);
  describe(chosen, error.range(), simulated.result->has("step_s"), proposal.result);
  for (const PilotRun& pilot : chosen)
    proposal.runs.push_back({name_of(pilot), with_settings(target, pilot.change.settings)});
  return proposal;
}

}  // namespace rehearse
