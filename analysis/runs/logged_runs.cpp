#include "analysis/runs/logged_runs.hpp"

#include <boost/algorithm/string/trim.hpp>
#include <boost/math/statistics/bivariate_statistics.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/statistics.hpp"
#include "scenarios/document.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/import.hpp"
#include "scenarios/importers/serving/serving.hpp"
#include "scenarios/importers/verl/logged_steps.hpp"

namespace rehearse {
namespace {

using verl::LoggedStep;
using Steps = std::span<const LoggedStep>;

constexpr auto kStages = std::to_array<std::pair<Stage, std::optional<Seconds> LoggedStep::*>>(
    {{Stage::generation, &LoggedStep::generation},
     {Stage::old_log_probs, &LoggedStep::old_log_probs},
     {Stage::reference, &LoggedStep::reference},
     {Stage::critic, &LoggedStep::critic},
     {Stage::update, &LoggedStep::update}});

/// How far each stage strays from a power of the step's tokens. A steady stage shows even from a small range
/// of lengths how much of it is fixed, and must count enough to say so.
std::map<Stage, double> scatter_of(Steps steps) {
  constexpr std::size_t kFewestSteps = 8;
  constexpr double kLeast = 0.005;
  std::map<Stage, double> scatter;
  for (const auto& [stage, member] : kStages) {
    std::vector<double> tokens;
    std::vector<double> times;
    for (const LoggedStep& step : steps) {
      if (!(step.*member > Seconds())) continue;
      tokens.push_back(std::log1p(step.prompt_mean + step.response_mean));
      times.push_back(std::log((step.*member)->value()));
    }
    if (times.size() < kFewestSteps) continue;
    namespace statistics = boost::math::statistics;
    const double spread = statistics::variance(tokens);
    const double explained = spread > 0 ? std::pow(statistics::covariance(tokens, times), 2) / spread : 0;
    scatter[stage] = std::sqrt(std::max(kLeast * kLeast, statistics::variance(times) - explained));
  }
  return scatter;
}

/// Empty unless every step has the value.
template <class Value, class Member>
std::optional<Value> logged_mean(Steps steps, Member LoggedStep::*member) {
  const auto value_of = [member](const LoggedStep& step) { return std::optional<Value>(step.*member); };
  if (!std::ranges::all_of(steps, [&](const LoggedStep& step) { return value_of(step).has_value(); }))
    return std::nullopt;
  return mean_of(steps, [&](const LoggedStep& step) { return value_of(step).value(); });
}

Node scenario_for(Node document, Steps steps) {
  Node& rl = *document.find("rl");
  rl.erase("validation");
  if (Node* tokens = rl.find("response_tokens"); tokens != nullptr && tokens->is_block()) {
    for (const char* key : {"sigma", "final_mean", "file", "column"}) tokens->erase(key);
  }
  const auto set = [&](const char* key, std::optional<double> value) {
    if (value) apply_setting(document, fmt::format("rl.{}={}", key, *value));
  };
  const Node* mode = rl.find("mode");
  set("steps", mode == nullptr || mode->text == "sync" ? 2 : 8);
  set("prompt_tokens", logged_mean<double>(steps, &LoggedStep::prompt_mean));
  set("response_tokens.mean", logged_mean<double>(steps, &LoggedStep::response_mean));
  set("response_tokens.longest", logged_mean<double>(steps, &LoggedStep::response_max));
  set("response_tokens.capped_share", logged_mean<double>(steps, &LoggedStep::clip_ratio));
  return document;
}

Run run_of(const Node& document, const std::string& file, Steps steps) {
  Run run{.document = scenario_for(document, steps), .cells = {{"source", file}}, .from_log = true};
  run.document.place = {file, steps.front().line};
  run.measured.step = logged_mean<Seconds>(steps, &LoggedStep::total);
  for (const auto& [stage, member] : kStages) {
    const std::optional<Seconds> time = logged_mean<Seconds>(steps, member);
    if (time > Seconds()) run.measured.stages[stage] = *time;
  }
  // Newer releases time the sync apart, but tables count it in colocated generation.
  const auto generation = run.measured.stages.find(Stage::generation);
  if (generation != run.measured.stages.end() && find_path(document, "rl.train.gpus") == nullptr)
    generation->second += logged_mean<Seconds>(steps, &LoggedStep::weight_sync).value_or(Seconds());
  // An asynchronous trainer logs its wait as generation.
  const Node* mode = find_path(document, "rl.mode");
  if (mode != nullptr && mode->text != "sync") run.measured.stages.erase(Stage::generation);
  return run;
}

}  // namespace

// Steps of unlike lengths tell what grows with tokens from what does not, so they are not averaged together.
std::vector<Run> read_logged_runs(const std::string& file, const std::string& text,
                                  const std::vector<std::string>& settings, Notes& notes) {
  constexpr std::size_t kMostRuns = 8;
  std::vector<LoggedStep> steps = verl::logged_steps(text);
  if (steps.empty()) return {};
  if (steps.size() > 1) steps.erase(steps.begin());  // It warms up.
  std::ranges::stable_sort(steps, {}, &LoggedStep::response_mean);
  const Import imported = import_scenario(file, settings);
  notes.push_back(
      fmt::format("{}, read as by import:\n{}", file, boost::trim_right_copy(remarks(imported, "  "))));

  const std::size_t count = std::min(kMostRuns, steps.size());
  const std::map<Stage, double> scatter = scatter_of(steps);
  std::vector<Run> runs;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t first = index * steps.size() / count;
    runs.push_back(run_of(imported.document, file,
                          Steps(steps).subspan(first, (index + 1) * steps.size() / count - first)));
    runs.back().measured.scatter = scatter;
  }
  return runs;
}

Run read_benchmark_run(const std::string& file, const std::string& text, const std::string& commands,
                       const std::vector<std::string>& settings, Notes& notes) {
  Run run{.measured = {.serving = serving::measurements_in(as_typed(text), file)}, .from_log = true};
  const bool has_own = commands.empty() || serving::is_command(text);
  const Import imported = import_text(has_own ? text : commands + "\n" + text, file, settings);
  notes.push_back(
      fmt::format("{}, read as by import:\n{}", file, boost::trim_right_copy(remarks(imported, "  "))));
  run.document = imported.document;
  return run;
}

}  // namespace rehearse
