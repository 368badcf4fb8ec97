#pragma once

#include <string>
#include <vector>

#include "analysis/simulator.hpp"
#include "scenarios/document.hpp"

namespace rehearse {

struct ProposedRuns {
  Result result;
  std::vector<NamedScenario> runs;  ///< The most useful first.
};

/// The three to five short runs on at most so many GPUs that would narrow the target's range most, beyond the
/// runs that its profiles have.
ProposedRuns propose_runs(const Node& target, int most_gpus, Simulator& simulator);

}  // namespace rehearse
