#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <map>
#include <string_view>

#include "scenarios/importers/logs/log_lines.hpp"
#include "scenarios/importers/logs/step_log.hpp"

// Lines of `step:N - key:value - ...`.
namespace rehearse {
namespace {

constexpr std::string_view kSeparator = " - ";

/// The numbers of one line. Timers are apart, since their prefix differs between releases.
struct Metrics {
  using Numbers = std::map<std::string_view, double>;

  int step = 0;
  Numbers values;
  Numbers timers;
  bool times_whole_step = false;

  [[nodiscard]] std::size_t size() const { return values.size() + timers.size(); }
};

std::optional<double> value_of(const Metrics::Numbers& numbers, std::string_view name) {
  const auto found = numbers.find(name);
  return found != numbers.end() ? std::optional(found->second) : std::nullopt;
}

std::optional<Seconds> sum_of(const Metrics& metrics, std::initializer_list<std::string_view> timers) {
  std::optional<Seconds> sum;
  for (const std::string_view name : timers) {
    if (const auto time = value_of(metrics.timers, name)) sum = sum.value_or(Seconds()) + Seconds(*time);
  }
  return sum;
}

/// A length, share or time; perhaps wrapped, as in `np.float64(1.5)`.
std::optional<double> number_in(std::string_view text) {
  text.remove_prefix(text.starts_with("np.") || text.starts_with("tensor") ? text.find('(') + 1 : 0);
  double number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  if (result.ec != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  return number;
}

void add_field(std::string_view field, Metrics& metrics) {
  const std::size_t colon = field.find(':');
  const std::optional<double> number =
      colon != std::string::npos ? number_in(field.substr(colon + 1)) : std::nullopt;
  if (!number) return;
  const std::string_view name = field.substr(0, colon);
  const std::string_view family = name.substr(0, name.find('/') + 1);
  if (family == "timing_s/" || family == "timing/" || family == "timing(s)/") {
    metrics.timers[name.substr(family.size())] = *number;
    metrics.times_whole_step = family == "timing_s/";
  } else if (family == "response_length/" || family == "prompt_length/" || family == "num_turns/" ||
             name.ends_with("mfu/actor")) {
    metrics.values[name.starts_with("perf/") ? name.substr(family.size()) : name] = *number;
  }
}

std::optional<Metrics> metrics_in(std::string_view line) {
  constexpr std::string_view kLabel = "step:";
  const std::size_t label = line.find(kLabel);
  if (label == std::string::npos || (label > 0 && line[label - 1] == '_')) return std::nullopt;
  line.remove_prefix(label + kLabel.size());
  Metrics metrics;
  const auto result = std::from_chars(line.data(), line.data() + line.size(), metrics.step);
  line.remove_prefix(result.ptr - line.data());
  if (result.ec != std::errc() || !line.starts_with(kSeparator)) return std::nullopt;
  while (!line.empty()) {
    line.remove_prefix(kSeparator.size());
    const std::string_view field = line.substr(0, line.find(kSeparator));
    add_field(field, metrics);
    line.remove_prefix(field.size());
  }
  return metrics;
}

// Releases differ in whether the step's timer covers validation and checkpoints. It covers those that fit in
// the time which its stages leave over.
Seconds total_of(const Metrics& metrics) {
  constexpr double kRounding = 0.02;
  const Seconds stages =
      sum_of(metrics, {"gen", "gen_max", "reward", "old_log_prob", "ref", "RefPolicy", "values", "adv",
                       "update_critic", "update_actor", "update_weights", "sync_rollout_weights"})
          .value_or(Seconds());
  Seconds total = sum_of(metrics, {"step"}).value_or(stages);
  const Seconds testing = sum_of(metrics, {"testing"}).value_or(Seconds());
  const Seconds saving = sum_of(metrics, {"save_checkpoint"}).value_or(Seconds());
  for (const Seconds aside : {std::max(testing, saving), std::min(testing, saving)}) {
    if (total - stages >= (1 - kRounding) * aside) total = total - aside;
  }
  return total;
}

std::optional<LoggedStep> step_of(const Metrics& metrics, int line) {
  const std::optional<double> prompt = value_of(metrics.values, "prompt_length/mean");
  const std::optional<double> response = value_of(metrics.values, "response_length/mean");
  const bool timed = metrics.timers.contains(metrics.times_whole_step ? "step" : "gen");
  if (!prompt || !response || !timed) return std::nullopt;
  // The prompt, each generation and each tool's answer count as a turn.
  const auto calls = [&](std::string_view name) {
    const std::optional<double> turns = value_of(metrics.values, name);
    return turns ? std::optional(std::max(0.0, *turns / 2 - 1)) : turns;
  };
  return LoggedStep{.step = metrics.step,
                    .line = line,
                    .prompt_mean = *prompt,
                    .response_mean = *response,
                    .response_max = value_of(metrics.values, "response_length/max"),
                    .clip_ratio = value_of(metrics.values, "response_length/clip_ratio"),
                    .tool_calls = calls("num_turns/mean"),
                    .tool_seconds = value_of(metrics.timers, "agent_loop/tool_calls/mean"),
                    .most_tool_calls = calls("num_turns/max"),
                    .most_tool_seconds = value_of(metrics.timers, "agent_loop/tool_calls/max"),
                    .total = total_of(metrics),
                    .generation = sum_of(metrics, {"gen"}),
                    .old_log_probs = sum_of(metrics, {"old_log_prob"}),
                    .reference = sum_of(metrics, {"ref", "RefPolicy"}),
                    .critic = sum_of(metrics, {"values", "update_critic"}),
                    .update = sum_of(metrics, {"update_actor"}),
                    .weight_sync = sum_of(metrics, {"update_weights"}),
                    .mfu = value_of(metrics.values, "mfu/actor")};
}

}  // namespace

StepLog read_verl_steps(const std::string& text) {
  StepLog log{.framework = "verl", .is_rl = true, .has_settings = true};
  std::vector<LoggedStep>& steps = log.steps;
  std::size_t fewest = std::numeric_limits<std::size_t>::max();
  for_each_log_line(text, [&](const LogLine& line) {
    const std::optional<Metrics> metrics = metrics_in(line.text);
    const std::optional<LoggedStep> step = metrics ? step_of(*metrics, line.number) : std::nullopt;
    if (!metrics || !step || (!steps.empty() && steps.back().step == step->step)) return;
    if (!line.is_cut_off || steps.empty() || metrics->size() >= fewest) steps.push_back(*step);
    fewest = std::min(fewest, metrics->size());
  });
  return log;
}

}  // namespace rehearse
