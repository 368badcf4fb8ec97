#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "models/rl/sharing/sharing.hpp"

namespace rehearse {
namespace {

class ReplicaShares : public Sharer {
 public:
  explicit ReplicaShares(Tenants& tenants) : tenants_(tenants), owned_(tenants.pipelines.size()) {}

  Neighbours neighbours_of(std::size_t /*run*/) override {
    return {.locks = locks_, .changed = [this] { look_soon(); }};
  }

  void begin() override {
    for (int replica = 0; replica < tenants_.fleet(0).replicas(); ++replica) {
      const std::size_t owner = first_owner(replica);
      ++owned_[owner];
      latest_holder_.push_back(owner);
      for (std::size_t run = 0; run < owned_.size(); ++run) {
        if (run != owner) tenants_.fleet(run).lend(replica, [] {});
      }
    }
  }

  void ended(std::size_t run) override {
    for (int replica = 0; replica < tenants_.fleet(run).replicas(); ++replica) {
      if (tenants_.fleet(run).is_open(replica)) spare_.push_back(replica);
    }
    look_soon();
  }

 private:
  std::size_t first_owner(int replica) { return replica * owned_.size() / tenants_.fleet(0).replicas(); }

  // By an event, so that no fleet changes while it dispatches.
  void look_soon() {
    if (tenants_.policy.choice == "turns" || std::exchange(look_is_due_, true)) return;
    tenants_.engine.after(Seconds(), [this] {
      look_is_due_ = false;
      while (!std::ranges::all_of(tenants_.loops, &RlLoop::ended) && move_one()) ++moves;
    });
  }

  SharingView view() {
    SharingView all = tenants_.view();
    all.spare = spare_;
    for (std::size_t run = 0; run < owned_.size(); ++run) all.pipelines[run].replicas = owned_[run];
    for (int replica = 0; replica < tenants_.fleet(0).replicas(); ++replica) {
      const std::size_t run = latest_holder_[replica];
      const bool holds = !tenants_.loops[run].ended() && tenants_.fleet(run).is_open(replica);
      all.replicas.push_back({holds ? std::optional(static_cast<int>(run)) : std::nullopt,
                              static_cast<int>(first_owner(replica)),
                              holds ? tenants_.fleet(run).load_of(replica) : 0});
    }
    return all;
  }

  void check_decision(const SharingView& seen, const SharingDecision& decision) const {
    const auto [to, replica, lend] = decision;
    if (lend || !to || !replica)
      tenants_.refuse_decision(
          "these pipelines exchange replicas; answer with replica and to, or with nothing");
    if (*to < 0 || *to >= std::ssize(seen.pipelines) || seen.pipelines[*to].ended)
      tenants_.refuse_decision(fmt::format("there is no running pipeline {}; they count from 0", *to));
    if (std::ranges::count(spare_, *replica) > 0) return;
    const std::optional<int> holder =
        *replica >= 0 && *replica < std::ssize(seen.replicas) ? seen.replicas[*replica].holder : std::nullopt;
    if (!holder || holder == to)
      tenants_.refuse_decision(fmt::format(
          "no other pipeline has a replica {}; choose one that is spare, or has another holder", *replica));
    if (seen.pipelines[*holder].open == 1)
      tenants_.refuse_decision(
          fmt::format("replica {} is the last of pipeline {}; leave each one", *replica, *holder));
  }

  bool move_one() {
    const SharingView seen = view();
    const SharingDecision decision = tenants_.policy.decide(seen);
    if (!decision.to && !decision.replica && !decision.lend) return false;
    check_decision(seen, decision);
    const int replica = *decision.replica;
    const auto taker = static_cast<std::size_t>(*decision.to);
    ++owned_[taker];
    const std::size_t giver = std::exchange(latest_holder_[replica], taker);
    if (std::erase(spare_, replica) > 0) {
      hand_over(replica, taker);
    } else {
      --owned_[giver];
      tenants_.fleet(giver).lend(replica, [this, replica, taker] { hand_over(replica, taker); });
    }
    return true;
  }

  /// The taker's engine wakes, and fetches its weights from the host.
  void hand_over(int replica, std::size_t taker) {
    Action& swap = swaps_[{taker, replica}];
    if (!swap) {
      const auto& [name, job, plan, producer] = tenants_.pipelines[taker];
      const GpuRange gpus = tenants_.fleet(taker).gpus_of(replica);
      const auto generator = std::ranges::find_if(
          plan.generators, [gpus](const ReplicaPlan& each) { return each.gpus.overlaps(gpus); });
      swap = in_order({delay(tenants_.engine, Seconds(job.constants.loop->switch_s / 2)),
                       tenants_.loops[taker].context().host_copy(
                           gpus.numbers(), plan.served.weights(generator->serving), false)});
    }
    swap([this, replica, taker] {
      tenants_.loops[taker].ended() ? spare_.push_back(replica) : tenants_.fleet(taker).take_back(replica);
      look_soon();
    });
  }

  Tenants& tenants_;
  std::shared_ptr<GpuLocks> locks_ = std::make_shared<GpuLocks>();
  std::vector<int> owned_;                  // With those on their way.
  std::vector<std::size_t> latest_holder_;  // By replica.
  std::vector<int> spare_;                  // Of runs that have ended.
  std::map<std::pair<std::size_t, int>, Action> swaps_;
  bool look_is_due_ = false;
};

}  // namespace

std::unique_ptr<Sharer> make_replica_shares(Tenants& tenants) {
  return std::make_unique<ReplicaShares>(tenants);
}

}  // namespace rehearse
