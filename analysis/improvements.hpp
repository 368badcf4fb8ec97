#pragma once

#include <vector>

#include "scenarios/training/neighbours.hpp"

namespace rehearse {

/// Single changes that might make a scenario faster. Some are invalid, or will not fit.
std::vector<Change> possible_improvements(const Scenario& scenario);
std::vector<Change> possible_rl_improvements(const Scenario& scenario);

struct GpuSplit {
  int trainers = 0;
  int generators = 0;
};

/// The GPUs of an RL run with so many eighths, or so, moved to the trainer. Some are invalid. There are none
/// if it is colocated, or has several kinds of replica.
std::vector<GpuSplit> other_splits(const Scenario& scenario, std::initializer_list<int> moves);

/// Every NIC at `factor` times its rate. It has no settings if no pool has a NIC.
Change scaled_network(const Scenario& scenario, double factor);

}  // namespace rehearse
