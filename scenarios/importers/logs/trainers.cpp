#include <algorithm>

#include "scenarios/importers/logs/log_lines.hpp"
#include "scenarios/importers/logs/step_log.hpp"

// The logs of Megatron-LM and of torchtitan.
namespace rehearse {

// A batch may ramp up, and then only the steps of its last size count. Megatron's MB are MiB.
StepLog read_megatron_steps(const std::string& text) {
  StepLog log{.framework = "Megatron-LM", .has_settings = text.find("hidden_size ..") != std::string::npos};
  for_each_log_line(text, [&log](const LogLine& line) {
    if (line.has("memory (MB) |")) line.raise(log.allocated, "max allocated", kGiB / 1024);
    std::optional<Seconds> time = line.seconds_after("elapsed time per iteration (s)");
    if (const std::optional<double> ms = line.after("elapsed time per iteration (ms)"))
      time = *ms * kMillisecond;
    if (!(time > Seconds()) || line.is_cut_off) return;
    const std::optional<double> batch = line.after("global batch size");
    if (batch != log.global_batch) log.steps.clear();
    log.global_batch = batch;
    log.steps.push_back({.line = line.number, .total = *time});
  });
  return log;
}

// Every rank may print a step. Older releases call tokens words. The first step's memory includes compiling.
StepLog read_torchtitan_steps(const std::string& text) {
  StepLog log{.framework = "torchtitan", .per_token = true};
  for_each_log_line(text, [&log](const LogLine& line) {
    if (line.has("Trainer is initialized with")) log.global_batch = line.after("global batch size");
    const std::optional<double> step =
        line.has("memory:") && !line.has("validate step") ? line.after("step:") : std::nullopt;
    const std::optional<double> rate = line.after(line.has("wps:") ? "wps:" : "tps:");
    if (!step || !(rate > 0.0)) return;
    const int number = static_cast<int>(std::min(*step, 1e9));
    if (number > 1) line.raise(log.reserved, "memory:", kGiB);
    if (log.steps.empty() || log.steps.back().step != number)
      log.steps.push_back({.step = number, .line = line.number, .total = Seconds(1 / *rate)});
  });
  return log;
}

}  // namespace rehearse
