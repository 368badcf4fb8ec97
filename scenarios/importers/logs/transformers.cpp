#include <algorithm>
#include <map>

#include "scenarios/importers/logs/log_lines.hpp"
#include "scenarios/importers/logs/step_log.hpp"

// The trainer of Transformers prints no time for a step, so its progress bar gives that, or else its summary.
namespace rehearse {
namespace {

/// The times that each bar shows, by its length: ` 12/100 [00:24<02:56,  2.01s/it]`.
using Bars = std::map<double, std::vector<LoggedStep>>;

/// Bars for loading and tokenising have a title before their percentage.
bool has_title(const LogLine& line) {
  std::string_view before = line.text.substr(0, line.text.rfind("%|"));
  before = before.substr(0, before.find_last_not_of("0123456789 ") + 1);
  return before.ends_with(':') && !before.ends_with("]:") && !before.ends_with("Train:") &&
         before.find_first_not_of("0123456789: ") != std::string_view::npos;
}

void read_bar(const LogLine& line, Bars& bars) {
  const std::size_t edge = line.text.rfind("| ");
  if (!line.has("%|") || edge == std::string_view::npos || has_title(line)) return;
  const LogLine counts{line.text.substr(edge)};
  const std::optional<double> done = counts.after("|");
  const std::optional<double> length = counts.after("/");
  const std::optional<double> rate = counts.after(",");
  if (!done || !length || !(rate > 0.0) || !(counts.has("s/it") || counts.has("it/s"))) return;
  std::vector<LoggedStep>& steps = bars[*length];
  const int number = static_cast<int>(std::min(*done, 1e9));
  if (steps.empty() || steps.back().step != number)
    steps.push_back(
        {.step = number, .line = line.number, .total = Seconds(counts.has("s/it") ? *rate : 1 / *rate)});
}

/// Evaluation has bars too, but those start again. That of training only goes on, and takes longest.
std::vector<LoggedStep> training_bar(const Bars& bars) {
  const auto time_in = [](const auto& bar) {
    const std::vector<LoggedStep>& steps = bar.second;
    return std::ranges::is_sorted(steps, {}, &LoggedStep::step) ? steps.back().step * steps.back().total
                                                                : Seconds();
  };
  const auto longest = std::ranges::max_element(bars, {}, time_in);
  return longest != bars.end() && time_in(*longest) > Seconds() ? longest->second : std::vector<LoggedStep>();
}

/// With `skip_memory_metrics` off, these add up to the peak. A dictionary has bytes, and the table MiB.
void read_memory(const LogLine& line, std::map<std::string_view, Bytes>& parts) {
  for (const std::string_view name : {"before_init_mem_gpu", "init_mem_gpu_alloc_delta",
                                      "train_mem_gpu_alloc_delta", "train_mem_gpu_peaked_delta"}) {
    if (const std::optional<double> amount = line.after(name))
      parts[name] = *amount * (line.text.ends_with("MB") ? kGiB / 1024 : Bytes(1));
  }
}

}  // namespace

StepLog read_transformers_steps(const std::string& text) {
  StepLog log{.framework = "Transformers"};
  if (text.find("{'loss':") == std::string::npos && text.find("train_runtime") == std::string::npos)
    return log;
  Bars bars;
  std::map<std::string_view, Bytes> memory;
  std::optional<LoggedStep> mean;
  for_each_log_line(text, [&](const LogLine& line) {
    read_bar(line, bars);
    read_memory(line, memory);
    line.raise(log.allocated, "memory/max_allocated (GiB)", kGiB);  // axolotl
    line.raise(log.reserved, "memory(GiB)", kGiB);                  // ms-swift
    if (line.has("Total train batch size")) log.global_batch = line.after("accumulation)");
    if (const std::optional<double> rate = line.after("train_steps_per_second"); rate > 0.0)
      mean = {.line = line.number, .total = Seconds(1 / *rate)};
  });
  log.steps = training_bar(bars);
  if (log.steps.empty() && mean) log.steps = {*mean};
  if (!memory.contains("train_mem_gpu_peaked_delta")) return log;
  log.allocated = Bytes();
  for (const auto& [name, part] : memory) *log.allocated += part;
  return log;
}

}  // namespace rehearse
