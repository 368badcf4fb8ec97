#pragma once

#include <boost/container/small_vector.hpp>

#include <optional>

#include "models/rl/task.hpp"
#include "sim/distributions.hpp"

namespace rehearse {

/// What a prompt's rollouts have in common.
struct Prompt {
  int id = 0;
  int source = 0;
  int tokens = 0;
  double length_score = 0;          ///< Standard normal: how long its responses tend to be.
  std::optional<double> pass_rate;  ///< Empty if a file says which responses are right.
  RandomStream responses{0, ""};
};

/// How a rollout will go, if it is left to end.
struct Response {  // NOLINT(bugprone-exception-escape): small_vector's move does not allocate here.
  boost::container::small_vector<Turn, 1> turns;  ///< One of no tokens ends the episode.
  int generated = 0;
  int uncut = 0;  ///< What it would generate without a limit or a timeout.
  int tool_tokens = 0;
  int timeouts = 0;
  bool correct = false;
  bool correct_if_uncut = false;

  [[nodiscard]] bool truncated() const { return generated < uncut; }
};

/// Draws prompts and responses. A draw depends on the seed and its number, never on what else was drawn, so
/// two ways of running meet the same lengths.
class Prompts {
 public:
  /// The recipe must outlive this.
  Prompts(const RlRecipe& recipe, int seed);

  /// Lengths grow with the step.
  void set_step(int step);

  /// Each visit of a prompt draws other responses.
  [[nodiscard]] Prompt prompt(int id, int visit, bool validation) const;

  /// Also where a file says which responses are right.
  [[nodiscard]] double pass_rate_of(const Prompt& prompt) const;

  /// The recipe's own, or else the levels of difficulty that `dump` makes up.
  [[nodiscard]] int sources() const;
  [[nodiscard]] Response respond(const Prompt& prompt, int member) const;

  [[nodiscard]] const Task& task_of(const Prompt& prompt) const { return draws_of(prompt.source).task; }

  /// Of all responses to its source in this step.
  [[nodiscard]] double mean_tokens(const Prompt& prompt) const;

  /// The mean length of a few other responses to the prompt, as an earlier epoch would have shown it.
  [[nodiscard]] double earlier_mean(const Prompt& prompt) const;

 private:
  /// The distributions of one task.
  struct Draws {
    Draws(const RlRecipe& recipe, Task its_task);

    [[nodiscard]] const RecordedResponse& pick(const Prompt& prompt, double score,
                                               RandomStream& random) const;
    void split_into_turns(RandomStream& random, Response& response) const;
    void apply_limits(Response& response) const;

    Task task;
    double first_mean;
    double sigma;
    double scale = 1;  // Of this step's lengths, over the first's.
    CappedLogNormal prompt_tokens;
    CappedLogNormal response_tokens;
    CappedLogNormal turns;
    CappedLogNormal tool_seconds;
    CappedLogNormal tool_tokens;
  };

  [[nodiscard]] const Draws& draws_of(int source) const { return draws_[draws_.size() > 1 ? source : 0]; }
  [[nodiscard]] std::optional<double> pass_rate_at(int source, double difficulty) const;
  [[nodiscard]] int source_of(double length_score, RandomStream& random) const;

  const RlRecipe& recipe_;
  RandomStream prompts_;
  RandomStream responses_;
  std::vector<Draws> draws_;
};

}  // namespace rehearse
