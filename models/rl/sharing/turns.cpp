#include <fmt/format.h>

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

  SharingDecision decide() {
    SharingView view = tenants_.view();
    if (holder_) view.turn = static_cast<int>(*holder_);
    for (const auto& [run, granted] : waiting_) view.waiting.push_back(static_cast<int>(run));
    const SharingDecision decision = tenants_.policy.decide(view);
    if (decision.replica)
      tenants_.refuse_decision("colocated pipelines exchange no replicas; answer with to or lend");
    if (decision.lend && !tenants_.sharing().interference)
      tenants_.refuse_decision("a turn can be lent only with rl.sharing.interference; give that");
    return decision;
  }

  void pass_on() {
    if (!holder_ && !waiting_.empty()) {
      const int next = decide().to.value_or(static_cast<int>(waiting_.front().first));
      const auto chosen = std::ranges::find_if(
          waiting_, [next](const auto& each) { return std::cmp_equal(each.first, next); });
      if (chosen == waiting_.end())
        tenants_.refuse_decision(
            fmt::format("pipeline {} does not wait for the turn; choose one that does", next));
      holder_ = chosen->first;
      moves += tails_.empty() ? 0 : 1;
      tenants_.engine.after(Seconds(), std::move(chosen->second));
      waiting_.erase(chosen);
    }
    slow_down();
  }

  void watch(std::size_t run) {
    const Fleet& fleet = tenants_.fleet(run);
    if (tenants_.policy.choice == "turns" || !tenants_.loops[run].generating()) return;
    if (holder_ == run && decide().lend) holder_.reset();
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
