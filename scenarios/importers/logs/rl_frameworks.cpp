#include <algorithm>
#include <map>
#include <set>

#include "scenarios/importers/logs/log_lines.hpp"
#include "scenarios/importers/logs/step_log.hpp"

// The logs of slime and of NeMo RL, in which several lines make up a step.
namespace rehearse {
namespace {

/// Of a line such as `perf 12: {...}`.
std::optional<int> rollout_number(const LogLine& line, std::string_view label) {
  const std::size_t start = line.text.rfind(label, line.text.find(": {'"));
  const std::optional<double> number = start != std::string_view::npos && line.has(": {'")
                                           ? LogLine{line.text.substr(start)}.after(label)
                                           : std::nullopt;
  return number ? std::optional(static_cast<int>(std::min(*number, 1e9))) : std::nullopt;
}

void read_slime_lengths(const LogLine& line, LoggedStep& step) {
  if (const std::optional<double> longest = line.after("'rollout/response_len/max'"))
    step.response_max = longest;
  if (const std::optional<double> capped = line.after("'rollout/truncated'")) step.clip_ratio = capped;
  const std::optional<double> response = line.after("'rollout/response_lengths'");
  if (!response) return;
  step.response_mean = *response;
  step.prompt_mean = std::max(0.0, line.after("'rollout/total_lengths'").value_or(0) - *response);
}

// The trainer's wait covers generation, the sync, sleeping and waking, and any save.
void read_slime_times(const LogLine& line, LoggedStep& step) {
  const std::optional<Seconds> total = line.seconds_after("'perf/step_time'");
  if (!total) return;
  const Seconds saving = line.seconds_after("'perf/save_model_time'").value_or(Seconds());
  step.line = line.number;
  step.total = *total - saving;
  step.weight_sync = line.seconds_after("'perf/update_weights_time'");
  if (const std::optional<Seconds> wait = line.seconds_after("'perf/train_wait_time'"))
    step.generation = *wait - saving - step.weight_sync.value_or(Seconds());
  step.old_log_probs = line.seconds_after("'perf/log_probs_time'");
  step.reference = line.seconds_after("'perf/ref_log_probs_time'");
  step.update = line.seconds_after("'perf/actor_train_time'");
}

// Preparing for generation holds the sync. The two log-probability passes have one timer, and so no stage.
void read_nemo_rl_timer(const LogLine& line, LoggedStep& step) {
  const auto add = [&line](std::string_view label, std::optional<Seconds>& sum, double sign = 1) {
    if (const std::optional<Seconds> time = line.seconds_after(label))
      sum = sum.value_or(Seconds()) + sign * *time;
  };
  for (const char* label : {" generation:", " prepare_for_generation:", " prepare_for_generation/total:"})
    add(label, step.generation);
  add("/transfer_and_update_weights:", step.generation, -1);
  add("/transfer_and_update_weights:", step.weight_sync);
  for (const char* label : {" policy_training:", " training_prep:"}) add(label, step.update);
  step.total -= line.seconds_after(" checkpointing:").value_or(Seconds());
}

}  // namespace

// An evaluation is part of the next step's wait.
StepLog read_slime_steps(const std::string& text) {
  std::map<int, LoggedStep> steps;
  std::set<int> after_evaluation;
  for_each_log_line(text, [&](const LogLine& line) {
    if (const std::optional<int> number = rollout_number(line, "eval ")) after_evaluation.insert(*number + 1);
    const std::optional<int> number = rollout_number(line, line.has("'perf/") ? "perf " : "rollout ");
    if (!number || line.is_cut_off) return;
    read_slime_lengths(line, steps[*number]);
    read_slime_times(line, steps[*number]);
  });
  StepLog log{.framework = "slime", .is_rl = true};
  for (const auto& [number, step] : steps) {
    if (step.total > Seconds() && (log.steps.empty() || !after_evaluation.contains(number)))
      log.steps.push_back(step);
  }
  return log;
}

// A step's timer covers its validation, so such steps are left out, except for the first, which is anyway.
StepLog read_nemo_rl_steps(const std::string& text) {
  StepLog log{.framework = "NeMo RL", .is_rl = true};
  std::optional<double> response;
  bool validates = false;
  bool in_timers = false;
  for_each_log_line(text, [&](const LogLine& line) {
    if (line.has("== Step ")) validates = in_timers = false;
    validates = validates || line.has("Starting validation");
    if (const std::optional<double> length = line.after("Mean Generation Length")) response = length;
    if (const std::optional<Seconds> total = line.seconds_after("Total step time");
        total > Seconds() && response) {
      in_timers = !validates || log.steps.empty();
      if (in_timers) log.steps.push_back({.line = line.number, .response_mean = *response, .total = *total});
    } else if (in_timers && line.has("%)")) {
      read_nemo_rl_timer(line, log.steps.back());
    }
  });
  return log;
}

}  // namespace rehearse
