#pragma once

#include <optional>
#include <span>

#include "sim/policy.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// A step that has ended.
struct StepSeen {
  Seconds time;
  Seconds training;  ///< In which the trainer worked on samples,
  Seconds waiting;   ///< waited for them,
  Seconds moving;    ///< or changed its GPUs.
  int generators = 0;
  double response_tokens = 0;  ///< The mean of those trained on.
  double generators_busy = 0;  ///< The share of their time in which they had a batch.
  int ready_groups = 0;        ///< That waited for the trainer at its end.
};

/// How a split of the GPUs would do, in closed form.
struct SplitEstimate {
  Seconds step;
  Seconds training;
  Seconds generation;
  Seconds move;  ///< For which the trainer would stand still to get there.
};

/// What is known at the end of a step, unless GPUs are still moving.
struct ReallocationView {
  Seconds now;
  int step = 0;  ///< Those that have ended.
  int steps = 0;
  int period = 1;        ///< Steps that a change takes to show in full.
  bool overlaps = true;  ///< Generation goes on during training.
  int batch_groups = 0;
  int generators = 0;  ///< GPUs, as are the next three.
  int trainers = 0;
  int absent = 0;                ///< Generators that have failed, or that a spot market has taken.
  std::span<const int> options;  ///< Some valid numbers of generators, ascending.
  std::span<const StepSeen> history;
  /// Empty if that split is invalid, or does not fit in memory.
  std::function<std::optional<SplitEstimate>(int generators, double response_tokens)> estimate;
  std::optional<int> foreseen;  ///< Only for the oracle.
};

struct Reallocation {
  std::optional<int> generators;  ///< Empty for no change.
  /// Under `rl.trainers_generate`, whether they do in the next step. Default: if the estimate says it pays.
  std::optional<bool> trainers_generate;
};

using Reallocate = Reallocation(const ReallocationView&);
std::function<Reallocate> reallocate_by_queue(const PolicyParameters& parameters);
std::function<Reallocate> reallocate_by_estimate(const PolicyParameters& parameters);

struct ReallocationTraits {};

using ReallocationPolicy = Policy<Reallocate, ReallocationTraits>;
std::vector<ReallocationPolicy> built_in_policies(std::type_identity<ReallocationPolicy> kind);

}  // namespace rehearse
