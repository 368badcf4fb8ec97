#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "sim/units.hpp"

// What frameworks print about their steps.
namespace rehearse {

struct LoggedStep {
  int step = 0;
  int line = 0;
  double prompt_mean = 0;  ///< In RL, as is the next; 0 if the log does not say.
  double response_mean = 0;
  std::optional<double> response_max;
  std::optional<double> clip_ratio;
  std::optional<double> tool_calls;  ///< In the mean episode, as is the next.
  std::optional<double> tool_seconds;
  std::optional<double> most_tool_calls;  ///< In any episode, as is the next.
  std::optional<double> most_tool_seconds;
  Seconds total;  ///< Without validation and checkpointing.
  std::optional<Seconds> generation;
  std::optional<Seconds> old_log_probs;
  std::optional<Seconds> reference;
  std::optional<Seconds> critic;  ///< Its values and its update.
  std::optional<Seconds> update;
  std::optional<Seconds> weight_sync;  ///< Only where it is timed apart from `generation`.
  std::optional<double> mfu;           ///< Of the policy's update.
};

struct StepLog {
  std::string_view framework;
  bool is_rl = false;
  bool has_settings = false;  ///< It can be imported.
  std::vector<LoggedStep> steps;
  bool per_token = false;          ///< Its times are those of one GPU for one token.
  std::optional<Bytes> allocated;  ///< The peak, as is the next.
  std::optional<Bytes> reserved;
  std::optional<double> global_batch;
};

/// Empty if the text has no steps of a framework that is known. Lines may have any prefixes and colours.
std::optional<StepLog> read_step_log(const std::string& text);

// The readers, which find no steps in another framework's log.
StepLog read_megatron_steps(const std::string& text);
StepLog read_torchtitan_steps(const std::string& text);
StepLog read_transformers_steps(const std::string& text);
StepLog read_verl_steps(const std::string& text);
StepLog read_slime_steps(const std::string& text);
StepLog read_nemo_rl_steps(const std::string& text);

}  // namespace rehearse
