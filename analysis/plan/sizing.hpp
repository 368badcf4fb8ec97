#pragma once

#include "analysis/laws/laws.hpp"
#include "analysis/plan/question.hpp"

// What the questions about the size of a model share.

namespace rehearse {

/// A shape like Llama's with about so many parameters. With experts, each token meets one, and the parameters
/// are the active ones.
Node shape_near(double parameters, int experts = 1);

/// A model on the scenario's cluster, in its fastest layout.
struct TimedModel {
  Node scenario;
  Result result;
  double parameters = 0;  ///< Active ones.
};

/// Empty if no layout is valid and fits; `obstacle` then says which, and why.
std::optional<TimedModel> time_model(const PlanContext& context, const Node& model, std::string& obstacle);

/// The word `chinchilla`, a block of constants, or the path of what `fit-law` printed as JSON or of points to
/// fit.
LossLaw read_loss_law(const Node& value);

/// A note, if `size` is beyond the runs that a law was fitted on.
std::optional<std::string> describe_extrapolation(TrainingSize size, TrainingSize largest);

}  // namespace rehearse
