// Seeded random scenarios through every command. REHEARSE_RANDOM_SEEDS="FIRST COUNT" chooses others, and
// REHEARSE_RANDOM_PROGRAM another build, as scripts/random-commands does.

#include <fmt/format.h>

#include <cstdlib>
#include <iostream>
#include <map>
#include <sstream>

#include "scenarios/files/shell_word.hpp"
#include "tests/support/files.hpp"
#include "tests/support/random_scenarios.hpp"
#include "tests/support/scenarios.hpp"
#include "tests/support/support.hpp"

namespace rehearse::test {
namespace {

std::string from_environment(const char* name, const char* fallback) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

std::pair<std::uint32_t, std::uint32_t> chosen_seeds() {
  std::pair<std::uint32_t, std::uint32_t> seeds;
  std::istringstream(from_environment("REHEARSE_RANDOM_SEEDS", "0 120")) >> seeds.first >> seeds.second;
  return {seeds.first, seeds.first + seeds.second};
}

/// Its present value or none, against another.
std::string random_axis(WorkBlock workload, const Node& scenario, Chooser& chooser) {
  std::string setting;
  while (setting.empty() || setting.starts_with("seed=")) setting = random_setting(workload, chooser);
  const Node* present = find_path(scenario, setting.substr(0, setting.find('=')));
  return shell_word(setting + "," + (present != nullptr ? to_yaml_line(*present) : "null"));
}

// clang-format off
std::string random_plan(WorkBlock workload, Chooser& chooser) {
  const std::string offers = "offers: [{name: a, node: <dgx-h100|dgx-b200>, nodes: 3}, {name: b, node: dgx-a100, nodes: 2, usd_per_gpu_hour: 1}]\n";
  const std::vector<std::vector<std::string>> questions{
    {offers + "train: {gpus: [4, 16], <deadline: 2 h|budget_usd: 500|deadline: 9 days, power_limit: 12 kW>}",
     offers + "fewest_gpus: {offload: <true|false>}",
     "model_size: {time: 2 days, models: [qwen2.5-1.5b, llama-3.1-8b]}",
     "pilot: {gpu_hours: 300, parameters: [60M, 120M, 250M, 500M], target_flops: 1e21, trials: 5}",
     "retrain: {periods: 8, period: 7 days, drift: [0.001, 0.01], budget_usd: <10|40000>}"},
    {offers + "rl_mix: {step: <1 s|2 min>, train_gpus: [8], rollout_gpus: [8]}",
     offers + "fewest_gpus: {}",
     "rl_budget: {gpu_hours: <1|200>, prompts_per_step: [8], rollouts_per_prompt: [2, 8]}"},
    {"cluster_size: {wait: <1 min|2 h>}", offers + "cluster_size: {wait: 1 h, growth: [1, 2]}"}};
  return "scenario: s.yaml\n" + chooser.one_of(questions[static_cast<std::size_t>(workload)]);
}

std::string random_search(WorkBlock workload, Chooser& chooser) {
  return chooser.fill(workload == WorkBlock::rl
      ? "search s.yaml <|--free placement|--free train.gpus|--free rollout.gpus,rollout.tp|--free mode,train.tp,train.zero> --best 2"
      : "search s.yaml <|--free tp,pp|--free tp,pp,schedule,virtual_stages|--free stages|--free gpus,zero,recompute|--free allocation,offload> --best 2") +
      chooser.fill("< --json| --objective cost|> --out r.h5");
}

/// The arguments of a command that is about `s.yaml`.
std::string random_command(WorkBlock workload, const Node& scenario, Chooser& chooser, Scratch& scratch) {
  switch (chooser.below(workload == WorkBlock::jobs ? 6 : 10)) {
    case 0: return chooser.fill("run s.yaml --out r.h5 --trace t.json< --no-fold| --json|>") + (workload == WorkBlock::jobs ? " --per-job j.csv" : "");
    case 1: return "run s.yaml --json --set " + shell_word(random_setting(workload, chooser));
    case 2: return "sweep s.yaml --out r.h5 --vary seed=1,2 --vary " + random_axis(workload, scenario, chooser);
    case 3: {
      const std::string options = chooser.fill("< --json|>");
      return "compare s.yaml --seeds 2 --out r.h5" + options + " --vary " + random_axis(workload, scenario, chooser);
    }
    case 4: case 9:
      scratch.write("p.yaml", random_plan(workload, chooser));
      return chooser.fill("plan p.yaml --out r.h5< --json| --save options|>") + (workload == WorkBlock::training ? " --set scenario.training.tokens=1e9" : "");
    case 5: case 6: return chooser.fill("explain s.yaml< --json| --measured 3s|>");
    default: return random_search(workload, chooser);
  }
}
// clang-format on

/// No time, size or count is negative, and every metric is a number.
void check_possible(const Result& result) {
  for (const Metric& metric : result.metrics) {
    const bool signed_metric =
        metric.info.name.ends_with("_bias") || metric.info.name.starts_with("surrogate_gain");
    CHECK_MESSAGE((std::isfinite(metric.value) && (signed_metric || metric.value >= 0)), metric.info.name,
                  " is ", metric.value);
  }
  for (const Split& split : result.splits) {
    for (const Metric& part : split.parts)
      CHECK_MESSAGE(part.value >= 0, split.info.name, ".", part.info.name, " is ", part.value);
  }
}

/// A key that a note calls moot can go without changing a number.
void check_moot_keys(const Scenario& scenario, const Result& result) {
  for (const std::string& note : result.notes) {
    const std::string key = note.substr(0, note.find(" has no effect"));
    if (key.find(' ') != std::string::npos || find_path(scenario.document(), key) == nullptr) continue;
    std::optional<Result> without;
    if (refusal([&] { without = simulate(scenario.with({key + "=null"}), {.advice = false}); }) !=
        "(accepted)")
      continue;
    for (const Metric& metric : result.metrics) {
      const bool is_range = metric.info.name.ends_with("_low_s") || metric.info.name.ends_with("_high_s");
      if (!is_range && metric.info.name != "restart_s")  // That only repeats its key.
        CHECK_MESSAGE((*without)[metric.info.name] == near(metric.value), metric.info.name, ": ", note);
    }
  }
}

}  // namespace

TEST_CASE("random command lines end with a result or a refusal") {
  const std::string program = from_environment("REHEARSE_RANDOM_PROGRAM", "rehearse");
  std::map<std::string, std::map<int, int>> exits;
  const auto [first, end] = chosen_seeds();
  for (std::uint32_t seed = first; seed < end; ++seed) {
    Chooser chooser(seed);
    Scratch scratch;
    const auto workload = static_cast<WorkBlock>(seed % 5 / 2);
    const Node scenario = random_scenario(workload, chooser);
    const std::string text = to_yaml(scenario);
    scratch.write("s.yaml", text);
    std::vector<std::string> commands{random_command(workload, scenario, chooser, scratch)};
    commands.push_back(chooser.fill("<export r.h5|report r.h5 --out r.html>"));
    for (const std::string& command : commands) {
      if (&command != &commands.front() && !std::filesystem::exists(scratch.path("r.h5"))) break;
      const Outcome outcome = scratch.run(fmt::format("timeout 600 {} {}", program, command));
      const bool answered = outcome.exit_code == 0 || (&command == &commands.front() &&
                                                       (outcome.exit_code == 2 || outcome.exit_code == 3));
      const bool reported =
          outcome.err == Containing{"Sanitizer"} || outcome.err == Containing{"runtime error"};
      CHECK_MESSAGE((answered && !reported), "seed ", seed, ", exit ", outcome.exit_code, ": ", command, "\n",
                    text, scratch.read("p.yaml"), "\n", outcome.err);
      ++exits[command.substr(0, command.find(' '))][outcome.exit_code];
    }
  }
  for (const auto& [command, counts] : exits) {
    for (const auto& [code, count] : counts)
      std::cout << fmt::format("{} exited {}: {} times\n", command, code, count);
  }
  for (const char* command : {"run", "sweep", "compare", "explain", "search", "plan", "export", "report"})
    CHECK_MESSAGE(exits[command][0] > 0, "no ", std::string(command), " got to its end");
}

TEST_CASE("random scenarios give possible numbers, and true notes on moot keys") {
  const auto [first, end] = chosen_seeds();
  for (std::uint32_t seed = first; seed < end; ++seed) {
    Chooser chooser(seed);
    const Node document = random_scenario(static_cast<WorkBlock>(seed % 5 / 2), chooser);
    const std::string text = to_yaml(document);
    INFO("seed ", seed, "\n", text);
    refusal([&] {
      const Scenario scenario(document);
      const Result result = simulate(scenario, {.advice = false});
      check_possible(result);
      check_moot_keys(scenario, result);
    });
  }
}

}  // namespace rehearse::test
