#include <algorithm>
#include <map>
#include <utility>

#include "models/rl/sharing/sharing.hpp"

namespace rehearse {
namespace {

class Turns : public Sharer {
 public:
  explicit Turns(Tenants& tenants) : tenants_(tenants) {}

  Neighbours neighbours_of(std::size_t run) override {
    return {.take_turn = [this, run](Engine::Callback granted) { ask(run, std::move(granted)); },
            .give_up_turn = [this, run] { give_up(run); },
            .changed = [this, run] { watch(run); }};
  }

  void ended(std::size_t run) override { give_up(run); }

 private:
  void ask(std::size_t run, Engine::Callback granted) {
    waiting_.emplace_back(run, std::move(granted));
    give_up(run);
  }

  void give_up(std::size_t run) {
    tails_.erase(run);
    if (holder_ == run) holder_.reset();
    pass_on();
  }

  void pass_on() {
    if (!holder_ && !waiting_.empty()) {
      holder_ = waiting_.front().first;
      moves += tails_.empty() ? 0 : 1;
      tenants_.engine.after(Seconds(), std::move(waiting_.front().second));
      waiting_.pop_front();
    }
    slow_down();
  }

  void watch(std::size_t run) {
    const Sharing& sharing = tenants_.sharing();
    const Fleet& fleet = tenants_.fleet(run);
    if (sharing.policy != SharingPolicy::borrow || !tenants_.loops[run].generating()) return;
    const bool in_tail = fleet.load() <= 1L * sharing.lend_below * fleet.replicas() &&
                         tenants_.loops[run].rollouts().backlog() == 0;
    if (holder_ == run && in_tail && fleet.load() > 0) holder_.reset();
    if (holder_ == run || std::exchange(tails_[run], fleet.open_replicas()) == fleet.open_replicas()) return;
    pass_on();
  }

  // Every run has its replicas on the same GPUs. A trainer goes at the pace of its slowest GPU.
  void slow_down() {
    const double interference = tenants_.sharing().interference.value_or(0);
    for (std::size_t run = 0; run < tenants_.loops.size(); ++run) {
      const bool beside_holder = holder_ && holder_ != run;
      tenants_.loops[run].interference.set(holder_ == run && !tails_.empty() ? interference : 0);
      for (int replica = 0; replica < tenants_.fleet(run).replicas(); ++replica) {
        const auto others = std::ranges::count_if(tails_, [&](const auto& tail) {
          return tail.first != run && tenants_.fleet(tail.first).is_open(replica);
        });
        tenants_.fleet(run).set_slowdown(
            replica, 1 + interference * static_cast<double>(others + (beside_holder ? 1 : 0)));
      }
    }
  }

  Tenants& tenants_;
  std::optional<std::size_t> holder_;
  std::deque<std::pair<std::size_t, Engine::Callback>> waiting_;
  std::map<std::size_t, int> tails_;  // Runs that generate without the turn, and on how many replicas.
};

}  // namespace

std::unique_ptr<Sharer> make_turns(Tenants& tenants) { return std::make_unique<Turns>(tenants); }

}  // namespace rehearse
