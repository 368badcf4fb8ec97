#pragma once

#include "models/rl/context.hpp"

namespace rehearse {

/// Bytes of the trainer's state that go from one GPU to another.
struct StateTransfer {
  std::vector<Group> pairs;
  Bytes each;
};

/// What gives every role that follows the trainer its state in another plan.
std::vector<StateTransfer> resharding(const RlPlan& from, const RlPlan& to);
Bytes size_of(const std::vector<StateTransfer>& transfers);

/// With each transfer alone on the network.
Seconds estimate_resharding(const std::vector<StateTransfer>& transfers, const Topology& topology);

/// With the copies of idle state from the hosts and back.
Action reshard(const RlContext& context, const RlPlan& from, const RlPlan& to);

}  // namespace rehearse
