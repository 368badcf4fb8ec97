#include "scenarios/training/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "scenarios/files/shell_word.hpp"
#include "scenarios/training/workload.hpp"

namespace rehearse {

std::string Change::arguments() const {
  std::vector<std::string> words(settings.size());
  std::ranges::transform(settings, words.begin(), [](const std::string& setting) {
    const auto is_plain = [](unsigned char letter) {
      return std::isalnum(letter) != 0 ||
             std::string_view("._=-/").find(static_cast<char>(letter)) != std::string_view::npos;
    };
    return std::ranges::all_of(setting, is_plain) ? setting : shell_word(setting);
  });
  return fmt::format("--set {}", fmt::join(words, " --set "));
}

Change training_change(const Scenario& scenario, const std::string& key, const std::string& value) {
  Change change{{fmt::format("training.{}={}", key, value)}};
  const auto drop = [&](std::string_view other) {
    if (scenario.document().find("training")->find(other) != nullptr)
      change.settings.push_back(fmt::format("training.{}=null", other));
  };
  if (key == "tp" || key == "pp" || key == "cp") drop("dp");
  if (key == "pp" || key == "virtual_stages") drop("stage_layers");
  return change;
}

std::optional<Change> next_degree(const Scenario& scenario, const std::string& key, int value, bool upwards) {
  constexpr int kMostTries = 16;
  const int whole = key == "micro_batch"
                        ? scenario.as<TrainingWorkload>().job.recipe.global_batch
                        : static_cast<int>(scenario.as<TrainingWorkload>().plan.layout.gpus.size());
  int tries = 0;
  for (int other = value + (upwards ? 1 : -1); other >= 1 && other <= whole && tries < kMostTries;
       other += upwards ? 1 : -1) {
    if (whole % other != 0) continue;
    ++tries;
    Change change = training_change(scenario, key, std::to_string(other));
    if (try_change(scenario, change)) return change;
  }
  return std::nullopt;
}

std::optional<Scenario> try_change(const Scenario& scenario, const Change& change) {
  try {
    return scenario.with(change.settings);
  } catch (const InputError&) {
    return std::nullopt;
  }
}

}  // namespace rehearse
