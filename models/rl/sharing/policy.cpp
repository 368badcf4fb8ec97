#include "models/rl/sharing/policy.hpp"

#include <algorithm>

namespace rehearse {
namespace {

/// Rollouts for each replica, with those that wait for room, if the pipeline had so many more.
double pressure(const SharingView& view, int pipeline, int more) {
  const PipelineState& own = view.pipelines[pipeline];
  return static_cast<double>(own.load + own.backlog) / (own.replicas + more);
}

int emptiest_replica_of(const SharingView& view, int pipeline) {
  const auto order = [pipeline](const SharedReplica& each) {
    return std::pair(each.holder != pipeline, each.load);
  };
  return static_cast<int>(std::ranges::min_element(view.replicas, {}, order) - view.replicas.begin());
}

/// To the busiest pipeline: a spare replica, or one that the least busy `can_spare`.
template <class CanSpare>
SharingDecision to_busiest(const SharingView& view, const CanSpare& can_spare) {
  std::vector<int> running;
  for (int pipeline = 0; pipeline < std::ssize(view.pipelines); ++pipeline) {
    if (!view.pipelines[pipeline].ended) running.push_back(pipeline);
  }
  const int taker = std::ranges::max(running, {}, [&](int each) { return pressure(view, each, 1); });
  if (pressure(view, taker, 1) < view.settings.lend_below) return {};
  if (!view.spare.empty()) return {taker, view.spare.back()};
  std::erase_if(running, [&](int each) { return each == taker || view.pipelines[each].open == 1; });
  if (running.empty()) return {};
  const int giver = std::ranges::min(running, {}, [&](int each) { return pressure(view, each, -1); });
  if (!can_spare(pressure(view, giver, -1), pressure(view, taker, 1))) return {};
  return {taker, emptiest_replica_of(view, giver)};
}

SharingDecision rebalance(const SharingView& view) {
  return to_busiest(view,
                    [&](double giver, double taker) { return view.settings.imbalance * giver < taker; });
}

SharingDecision borrow(const SharingView& view) {
  const long tail = view.settings.lend_below;
  if (view.colocated) {
    if (!view.turn) return {};
    const PipelineState& own = view.pipelines[*view.turn];
    return {.lend = own.load > 0 && own.load <= tail * own.replicas && own.backlog == 0};
  }
  for (int replica = 0; replica < std::ssize(view.replicas); ++replica) {
    const auto& [holder, owner, load] = view.replicas[replica];
    if (holder && holder != owner && view.pipelines[*holder].open > 1 && !view.pipelines[owner].ended &&
        pressure(view, owner, 0) > view.settings.lend_below)
      return {owner, replica};
  }
  return to_busiest(view, [&](double giver, double /*taker*/) { return giver < view.settings.lend_below; });
}

}  // namespace

std::vector<SharingPolicy> built_in_policies(std::type_identity<SharingPolicy> /*kind*/) {
  return {
      {"turns", "Colocated pipelines take turns, and others keep their replicas.",
       [](const SharingView&) { return SharingDecision(); }},
      {"borrow", "One borrows the GPUs in another's tail, until that needs them back (JigsawRL).", borrow},
      {"rebalance", "Replicas move to the busier pipeline (FlexMARL).", rebalance},
  };
}

}  // namespace rehearse
