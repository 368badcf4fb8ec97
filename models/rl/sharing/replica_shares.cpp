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
    if (tenants_.sharing().policy == SharingPolicy::turns || std::exchange(look_is_due_, true)) return;
    tenants_.engine.after(Seconds(), [this] {
      look_is_due_ = false;
      while (reclaim_one() || move_one()) ++moves;
    });
  }

  /// Rollouts for each replica, with those that wait for room, if the run had so many more.
  double pressure(std::size_t run, int more) {
    return static_cast<double>(tenants_.fleet(run).load() + tenants_.loops[run].rollouts().backlog()) /
           (owned_[run] + more);
  }

  [[nodiscard]] bool borrows() const { return tenants_.sharing().policy == SharingPolicy::borrow; }

  bool reclaim_one() {
    for (int replica = 0; borrows() && replica < tenants_.fleet(0).replicas(); ++replica) {
      const std::size_t owner = first_owner(replica);
      if (tenants_.loops[owner].ended() || pressure(owner, 0) <= tenants_.sharing().lend_below) continue;
      for (std::size_t run = 0; run < owned_.size(); ++run) {
        const Fleet& fleet = tenants_.fleet(run);
        if (run == owner || tenants_.loops[run].ended() || !fleet.is_open(replica) ||
            fleet.open_replicas() == 1)
          continue;
        move(replica, run, owner);
        return true;
      }
    }
    return false;
  }

  bool move_one() {
    std::vector<std::size_t> running;
    for (std::size_t run = 0; run < owned_.size(); ++run) {
      if (!tenants_.loops[run].ended()) running.push_back(run);
    }
    if (running.empty()) return false;
    const std::size_t taker =
        std::ranges::max(running, {}, [this](std::size_t run) { return pressure(run, 1); });
    if (pressure(taker, 1) < tenants_.sharing().lend_below) return false;
    if (!spare_.empty()) {
      ++owned_[taker];
      hand_over(spare_.back(), taker);
      spare_.pop_back();
      return true;
    }
    std::erase_if(running,
                  [&](std::size_t run) { return run == taker || tenants_.fleet(run).open_replicas() == 1; });
    if (running.empty()) return false;
    const std::size_t giver =
        std::ranges::min(running, {}, [this](std::size_t run) { return pressure(run, -1); });
    const bool can_spare = borrows()
                               ? pressure(giver, -1) < tenants_.sharing().lend_below
                               : tenants_.sharing().imbalance * pressure(giver, -1) < pressure(taker, 1);
    if (can_spare) move(tenants_.fleet(giver).least_loaded(), giver, taker);
    return can_spare;
  }

  void move(int replica, std::size_t giver, std::size_t taker) {
    --owned_[giver];
    ++owned_[taker];
    tenants_.fleet(giver).lend(replica, [this, replica, taker] { hand_over(replica, taker); });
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
  std::vector<int> owned_;  // With those on their way.
  std::vector<int> spare_;  // Of runs that have ended.
  std::map<std::pair<std::size_t, int>, Action> swaps_;
  bool look_is_due_ = false;
};

}  // namespace

std::unique_ptr<Sharer> make_replica_shares(Tenants& tenants) {
  return std::make_unique<ReplicaShares>(tenants);
}

}  // namespace rehearse
