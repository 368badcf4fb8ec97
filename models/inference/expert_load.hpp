#pragma once

namespace rehearse {

/// The tokens of the busiest of `ranks` GPUs over their mean, in the long run. `skew` is the standard
/// deviation of the experts' popularity over its mean. With redundant experts, a balancer copies the most
/// popular and places all by their load, as DeepSeek's EPLB does.
double expert_imbalance(int experts, int redundant, int ranks, double skew);

}  // namespace rehearse
