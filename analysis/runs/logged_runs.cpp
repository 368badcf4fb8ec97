#include "analysis/runs/logged_runs.hpp"

#include <boost/math/statistics/bivariate_statistics.hpp>
#include <boost/math/statistics/univariate_statistics.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/statistics.hpp"
#include "scenarios/document.hpp"
#include "scenarios/training/workload.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

using Steps = std::span<const LoggedStep>;

constexpr auto kStages = std::to_array<std::pair<Stage, std::optional<Seconds> LoggedStep::*>>(
    {{Stage::generation, &LoggedStep::generation},
     {Stage::old_log_probs, &LoggedStep::old_log_probs},
     {Stage::reference, &LoggedStep::reference},
     {Stage::critic, &LoggedStep::critic},
     {Stage::update, &LoggedStep::update},
     {Stage::weight_sync, &LoggedStep::weight_sync}});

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
  const bool has_lengths = steps.front().response_mean > 0 && rl.find("sources") == nullptr &&
                           find_path(rl, "agent.file") == nullptr;
  if (Node* tokens = rl.find("response_tokens"); has_lengths && tokens != nullptr && tokens->is_block()) {
    for (const char* key : {"sigma", "final_mean", "file", "column"}) tokens->erase(key);
  }
  const auto set = [&](const char* key, std::optional<double> value) {
    if (value) apply_setting(document, fmt::format("rl.{}={}", key, *value));
  };
  const Node* mode = rl.find("mode");
  set("steps", mode == nullptr || mode->text == "sync" ? 2 : 8);
  const double calls = logged_mean<double>(steps, &LoggedStep::tool_calls).value_or(0);
  const std::optional<double> in_tools = logged_mean<double>(steps, &LoggedStep::tool_seconds);
  if (calls > 0 && in_tools && find_path(rl, "agent.tool_time") != nullptr)
    apply_setting(document, fmt::format("rl.agent.tool_time={} s", *in_tools / calls));
  if (!has_lengths) return document;
  if (steps.front().prompt_mean > 0)
    set("prompt_tokens", logged_mean<double>(steps, &LoggedStep::prompt_mean));
  set("response_tokens.mean", logged_mean<double>(steps, &LoggedStep::response_mean));
  set("response_tokens.longest", logged_mean<double>(steps, &LoggedStep::response_max));
  set("response_tokens.capped_share", logged_mean<double>(steps, &LoggedStep::clip_ratio));
  return document;
}

Run run_of(const Node& document, const std::string& file, Steps steps) {
  Run run{.document = scenario_for(document, steps), .cells = {{"source", file}}, .has_lengths = true};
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

// Steps of unlike lengths tell what grows with tokens from what does not, so they are not averaged together.
std::vector<Run> rl_runs(std::vector<LoggedStep> steps, const Node& document, const std::string& file) {
  constexpr std::size_t kMostRuns = 8;
  std::ranges::stable_sort(steps, {}, &LoggedStep::response_mean);
  const std::size_t count = std::min(kMostRuns, steps.size());
  const std::map<Stage, double> scatter = scatter_of(steps);
  std::vector<Run> runs;
  for (std::size_t index = 0; index < count; ++index) {
    const std::size_t first = index * steps.size() / count;
    runs.push_back(
        run_of(document, file, Steps(steps).subspan(first, (index + 1) * steps.size() / count - first)));
    runs.back().measured.scatter = scatter;
  }
  return runs;
}

// Saves and evaluations lengthen single steps, so the median stands for all.
Run training_run(StepLog log, const Node& document, const std::string& file, Notes& notes) {
  const Scenario scenario(document);
  const auto& [job, plan] = scenario.as<TrainingWorkload>();
  const Place place{file, log.steps.front().line};
  if (log.global_batch.value_or(job.recipe.global_batch) != job.recipe.global_batch) {
    throw InputError(place,
                     fmt::format("the log's global batch is {}, and the scenario's {}; give the scenario of "
                                 "this run, or --set training.global_batch={}",
                                 *log.global_batch, job.recipe.global_batch, *log.global_batch));
  }
  std::ranges::sort(log.steps, {}, &LoggedStep::total);
  const double tokens_of_a_gpu = plan.batch.tokens / static_cast<double>(plan.layout.gpus.size());
  const Seconds step = log.steps[(log.steps.size() - 1) / 2].total * (log.per_token ? tokens_of_a_gpu : 1);
  Run run{.document = document,
          .measured = {.step = step,
                       .memory = log.allocated ? log.allocated : log.reserved,
                       .reading = log.allocated ? MemoryReading::allocated : MemoryReading::reserved},
          .cells = {{"source", file}}};
  run.document.place = place;
  const std::optional<Bytes> memory = run.measured.memory;
  notes.push_back(fmt::format(
      "{}: {} logged {} a step{}{}.", file, log.framework, readable(step),
      log.steps.size() > 1 ? fmt::format(", the median of {} times", log.steps.size()) : "",
      memory ? fmt::format(", and {:.1f} GiB {}", *memory / kGiB, name_of(run.measured.reading)) : ""));
  return run;
}

}  // namespace

std::vector<Run> runs_in_log(StepLog log, const Node& document, const std::string& file, Notes& notes) {
  if (const char* block = log.is_rl ? "rl" : "training"; document.find(block) == nullptr) {
    throw InputError({.file = file},
                     fmt::format("this is a log of {}, and its scenario has no block {}; name the "
                                 "scenario of this run before it",
                                 log.framework, block));
  }
  if (log.steps.size() > 1) log.steps.erase(log.steps.begin());  // It warms up.
  if (log.is_rl) return rl_runs(std::move(log.steps), document, file);
  return {training_run(std::move(log), document, file, notes)};
}

}  // namespace rehearse
