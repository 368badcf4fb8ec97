#include "models/training/allocator.hpp"

#include <cmath>

#include "sim/distributions.hpp"
#include "sim/values/model_error.hpp"

namespace rehearse {
namespace {

// Expandable segments are mapped and unmapped by the page, so only the ends of blocks are lost.
constexpr double kGapsOfExpandableSegments = 0.2;

// Relative errors. State follows from counts; the rest depends on the code, its version and the fabric.
constexpr double kStateError = 0.02;
constexpr double kShortLivedError = 0.12;
constexpr double kRuntimeError = 0.35;

/// Each kind of parallelism has its own communicators, which take about as much as the context.
Bytes runtime_of(const TrainingJob& job, const StageLayout& stage) {
  constexpr double kUsualParts = 4;
  double parts = 1;
  for (const int degree : {stage.tp, stage.data_ranks, job.recipe.cp, job.recipe.pp, job.recipe.ep})
    parts += degree > 1 ? 1 : 0;
  return job.constants.framework.runtime_gib * kGiB * parts / kUsualParts;
}

double gaps_of(const Recipe& recipe) { return recipe.expandable_segments ? kGapsOfExpandableSegments : 1; }

}  // namespace

Bytes MemoryVerdict::low() const { return needed - kRangeDeviations * deviation; }

Bytes MemoryVerdict::high() const { return needed + kRangeDeviations * deviation; }

double MemoryVerdict::chance_to_fit() const {
  return normal_cdf((capacity - needed) / std::max(deviation, Bytes(1)));
}

Allocator::Allocator(const TrainingJob& job, const StageLayout& stage)
    : runtime_(runtime_of(job, stage)),
      cached_(job.constants.framework.fragmentation * gaps_of(job.recipe)),
      stranded_(job.constants.framework.stranded * gaps_of(job.recipe)) {}

MemoryVerdict Allocator::verdict(Bytes allocated, Bytes short_lived, Bytes capacity) const {
  const Bytes gaps = stranded_ * short_lived;
  const Bytes lasting = std::max(Bytes(), allocated - short_lived);
  const double of_tensors = std::hypot(kStateError * lasting.value(), kShortLivedError * short_lived.value());
  return {allocated + gaps + runtime_,
          Bytes(std::hypot(of_tensors, gaps.value() / 2, kRuntimeError * runtime_.value())), capacity};
}

}  // namespace rehearse
