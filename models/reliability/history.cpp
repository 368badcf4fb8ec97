#include "models/reliability/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <span>
#include <utility>

#include "models/reliability/node_health.hpp"
#include "models/reliability/roster.hpp"
#include "models/reliability/spot_market.hpp"

namespace rehearse {
namespace {

// A run is given up when so many events have left it with almost nothing, or after more than any real run
// has.
constexpr int kPatience = 20'000;
constexpr double kLeastGoodput = 1e-3;
constexpr int kMostEvents = 5'000'000;

constexpr std::size_t kMostMilestones = 1200;

Reliability without_spot(Reliability settings) {
  settings.spot.reset();
  return settings;
}

/// Works from checkpoint to checkpoint, and recovers from faults and preemptions.
class CheckpointedRun {
 public:
  CheckpointedRun(Engine& engine, const Campaign& campaign, const Reliability& settings,
                  const HistoryOptions& options)
      : engine_(engine),
        campaign_(campaign),
        settings_(settings),
        options_(options),
        policies_(campaign.policies ? campaign.policies : std::make_shared<RunPolicies>(settings, Cluster())),
        shrinks_(settings.policy() == Recovery::shrink && !settings.has_own_recovery()),
        fleet_(campaign.whole.nodes + settings.spares),
        health_(engine, settings, fleet_, options.seed,
                {[this](const Fault& fault) { handle([&] { fail(fault); }); },
                 [this](int node) { handle([&] { repair(node); }); }}),
        roster_(fleet_, campaign.whole.nodes),
        down_(campaign.pools.empty() ? 1 : std::ranges::max(campaign.pools) + 1),
        spares_up_(settings.spares),
        condition_(&campaign.whole) {
    if (settings.spot && campaign.spot_nodes() > 0) market_.emplace(*settings.spot, options.seed);
    if (now_ >= last_chance()) market_.reset();
    mark(0);
    if (market_ && market_->nodes() < campaign.spot_nodes()) decide_recovery(true, {});
    resume();
    watch_market();
  }

  /// Once the engine has run.
  History history() && {
    if (saved_ < campaign_.steps) return give_up();
    mark(saved_, true);
    return std::move(history_);
  }

 private:
  /// Books the time up to an event, and then reacts to it.
  template <class Reaction>
  void handle(const Reaction& react) {
    if (is_hopeless()) return engine_.stop();
    pass_until(engine_.now());
    react();
    ++history_.events;
    saved_ < campaign_.steps ? watch_market() : engine_.stop();
  }

  void watch_market() {
    if (!settings_.spot) return;
    engine_.cancel(capacity_timer_);
    engine_.cancel(deadline_timer_);
    if (!market_) return;
    capacity_timer_ = engine_.at(market_->next_change(), [this] { handle([this] { change_capacity(); }); },
                                 {EventKind::arrival});
    deadline_timer_ =
        engine_.at(last_chance(), [this] { handle([this] { fall_back(); }); }, {EventKind::decision});
  }

  void end_state_at(Seconds time) {
    engine_.cancel(state_timer_);
    state_timer_ = engine_.at(time, [this] { handle([this] { end_state(); }); });
  }

  [[nodiscard]] bool is_hopeless() const {
    return history_.events > kMostEvents ||
           (history_.events > kPatience && history_.spent[Spent::productive] < kLeastGoodput * now_);
  }

  History give_up() {
    const bool starved =
        history_.spent[Spent::waiting] > now_ / 2 || (state_ == Spent::waiting && !is_hopeless());
    history_.ending = starved ? Ending::starved : Ending::thrashing;
    return std::move(history_);
  }

  // Spot nodes are given back while the job waits. Others are paid for throughout.
  void pass_until(Seconds time) {
    const Seconds elapsed = time - std::exchange(now_, time);
    const int in_use = state_ == Spent::waiting ? 0 : spot_in_use_;
    history_.node_time += elapsed * (market_ ? in_use + fleet_ - campaign_.spot_nodes() : fleet_);
    if (market_) history_.spot_node_time += elapsed * in_use;
    if (state_ == Spent::detection) history_.above_idle += elapsed * condition_->hanging;
    if (state_ != Spent::productive) history_.spent[state_] += elapsed;
  }

  void enter(Spent state, Seconds duration) {
    if (now_ > state_began_) mark(saved_);
    state_ = state;
    state_began_ = now_;
    end_state_at(now_ + duration);
  }

  [[nodiscard]] SaveCycle cycle_for(const Condition& condition, bool on_spot) const {
    const auto [known, is_new] = cycles_.try_emplace({&condition, on_spot});
    if (is_new)
      known->second =
          cycle_under(condition, campaign_, on_spot ? settings_ : without_spot(settings_), options_.slowness);
    return known->second;
  }

  // The market replaces a spot node that fails, if it has one. Spares stand in for any node.
  const std::vector<int>& lacking_nodes(std::span<const int> failing = {}) {
    std::vector<int>& lost = lost_ = down_;
    for (const int node : failing) ++lost[campaign_.pools.empty() ? 0 : campaign_.pools[node]];
    if (market_) {
      int& spot = lost.at(settings_.spot->pool_index);
      spot = std::max(spot, campaign_.spot_nodes() - market_->nodes());
    }
    int spares = spares_up_;
    for (int& nodes : lost) {
      const int replaced = std::min(nodes, spares);
      nodes -= replaced;
      spares -= replaced;
    }
    return lost;
  }

  const Condition* best_condition() {
    const std::vector<int>& lost = lacking_nodes();
    if (std::ranges::max(lost) == 0) return &campaign_.whole;
    return shrinks_ ? campaign_.shrunk(lost) : nullptr;
  }

  Recovery decide_recovery(bool preempted, std::span<const int> failing) {
    const ActivePolicy<RecoveryPolicy>& policy = policies_->recovery;
    const auto shrunk_step = [&] {
      const std::vector<int>& lost = lacking_nodes(failing);
      const Condition* smaller = std::ranges::max(lost) == 0 ? &campaign_.whole : campaign_.shrunk(lost);
      return smaller != nullptr ? std::optional(smaller->step) : std::nullopt;
    };
    const int off_market = market_ ? std::max(0, campaign_.spot_nodes() - market_->nodes()) : 0;
    const int lost = std::reduce(down_.begin(), down_.end(), static_cast<int>(failing.size())) + off_market;
    history_.decisions += policy.choice.is_external() ? 1 : 0;
    const Recovery recovery = policy.decide(
        {now_, options_.seed, preempted, false, campaign_.whole.nodes, lost, spares_up_,
         settings_.repair.mean, campaign_.steps - saved_, campaign_.whole.step, std::cref(shrunk_step)});
    if (recovery == Recovery::replace && preempted)
      policy.choice.refuse(now_,
                           "nodes that a spot market has taken cannot be replaced; answer wait or shrink");
    if (recovery != Recovery::replace) shrinks_ = recovery == Recovery::shrink;
    return recovery;
  }

  void count_down(int node, int change) {
    if (node >= campaign_.whole.nodes) spares_up_ -= change;
    if (node < campaign_.whole.nodes) down_[campaign_.pools.empty() ? 0 : campaign_.pools[node]] += change;
  }

  void resume() {
    const Condition* best = best_condition();
    if (best == nullptr) return enter(Spent::waiting, kNever);
    condition_ = best;
    roster_.use(best->nodes);
    if (market_) spot_in_use_ = std::clamp(best->nodes - campaign_.stable_nodes, 0, market_->nodes());
    enter(Spent::restart, std::exchange(started_, true) ? settings_.restart_time(best->save) : Seconds());
  }

  /// Until the next interruption, or for as many saves as the policy has planned.
  void begin_stretch() {
    const ActivePolicy<CheckpointPolicy>& policy = policies_->checkpoint;
    cycle_ = cycle_for(*condition_, market_.has_value());
    history_.decisions += policy.choice.is_external() ? 1 : 0;
    const auto [interval, saves] = policy.decide(
        {now_, options_.seed, saved_, campaign_.steps, condition_->nodes, cycle_.step, cycle_.save,
         settings_.restart_time(cycle_.save), history_.failures + history_.preemptions,
         now_ - interrupted_at_, cycle_.mean_time_to_failure, cycle_.steps * cycle_.step});
    if (!(interval > Seconds()) || saves.value_or(1) < 1)
      policy.choice.refuse(now_, "the interval and the number of saves must be above 0");
    cycle_.steps = std::clamp(std::round(interval / cycle_.step), 1.0, campaign_.steps);
    target_ = campaign_.steps - saved_;
    asks_again_ = saves && *saves * cycle_.steps < target_;
    if (asks_again_) target_ = *saves * cycle_.steps;
    enter(Spent::productive, cycle_.time_for(target_) - hidden_flush());
  }

  /// The next stretch starts while the last save of this one is still being written.
  [[nodiscard]] Seconds hidden_flush() const {
    return asks_again_ && cycle_.save.lag < cycle_.steps * cycle_.step ? cycle_.save.lag : Seconds();
  }

  void end_state() {
    if (state_ == Spent::restart && best_condition() == condition_) return begin_stretch();
    if (state_ == Spent::productive) settle(kNever);
    if (state_ == Spent::productive && asks_again_) {
      history_.spent[Spent::checkpoints] -= hidden_flush();
      flushing_ = {now_ + hidden_flush(), cycle_.steps};
      return begin_stretch();
    }
    if (saved_ < campaign_.steps) resume();
  }

  /// Books the stretch of steps that ends now, as it was after `elapsed`.
  void settle(Seconds elapsed) {
    auto [saved, saving, lost, working] = cycle_.after(elapsed, target_);
    if (const auto [until, steps] = std::exchange(flushing_, {}); now_ < until) {
      saved -= steps;
      lost += steps * cycle_.step;
    }
    history_.saves += std::max(0.0, saved) / cycle_.steps;
    if (saved > 0)
      history_.mean_interval +=
          (cycle_.steps * cycle_.step - history_.mean_interval) * (saved / cycle_.steps / history_.saves);
    const Seconds ideal = std::min(cycle_.step, campaign_.ideal_step * options_.slowness);
    history_.spent[Spent::productive] += saved * ideal;
    history_.spent[Spent::degraded] += saved * (cycle_.step - ideal);
    history_.spent[Spent::checkpoints] += saving;
    history_.spent[Spent::lost] += lost;
    history_.steps_worked += working / cycle_.step;
    history_.above_idle += working * condition_->working;
    mark(saved_ + working / cycle_.step);
    saved_ += saved;
  }

  /// The steps of this stretch that will be done when the one that runs at `time` ends.
  [[nodiscard]] double steps_begun_by(Seconds time) const {
    const Seconds working = cycle_.after(std::max(Seconds(), time - state_began_), target_).working;
    return std::clamp(std::ceil(working / cycle_.step - 1e-9), 1.0, target_);
  }

  void stop_after(double steps) {
    asks_again_ = false;
    target_ = std::min(target_, steps);
    end_state_at(state_began_ + cycle_.time_for(target_));
  }

  void fail(const Fault& fault) {
    std::vector<int> needed;
    for (int node = fault.node; node < fault.node + fault.nodes; ++node) {
      if (!campaign_.expendable.contains(node)) needed.push_back(node);
    }
    if (needed.empty()) return;
    const bool stops = std::ranges::any_of(needed, [this](int node) { return roster_.uses(node); });
    const auto first_spare = std::ranges::lower_bound(needed, campaign_.whole.nodes);
    const bool replaced = decide_recovery(false, {needed.begin(), first_spare}) == Recovery::replace;
    for (const int node : needed) {
      if (!replaced && health_.take_down(node, *fault.repair)) {
        roster_.take_down(node);
        count_down(node, 1);
      }
    }
    if (state_ == Spent::waiting && settings_.has_own_recovery()) return resume();
    if (!stops || state_ == Spent::waiting) return;
    ++history_.failures;
    interrupted_at_ = now_;
    if (state_ == Spent::productive) settle(now_ - state_began_);
    if (state_ != Spent::detection) enter(Spent::detection, settings_.detection);
  }

  void repair(int node) {
    roster_.bring_back(node);
    count_down(node, -1);
    use_new_nodes();
  }

  // A job that has shrunk grows back at its next checkpoint, or after this step if none is due before its
  // end.
  void use_new_nodes() {
    if (state_ == Spent::waiting) return resume();
    const Condition* best = state_ == Spent::productive ? best_condition() : nullptr;
    if (best == nullptr || best->nodes <= condition_->nodes) return;
    const double between = cycle_.steps;
    const double begun = steps_begun_by(now_);
    stop_after(between >= campaign_.steps - saved_ ? begun : std::ceil(begun / between) * between);
  }

  void change_capacity() {
    market_->change();
    if (state_ == Spent::waiting || market_->nodes() >= spot_in_use_) return use_new_nodes();
    ++history_.preemptions;
    interrupted_at_ = now_;
    decide_recovery(true, {});
    if (state_ == Spent::productive) save_on_notice();
    resume();
  }

  // The warning came a while ago. If there was time, the job then ended its step and saved.
  void save_on_notice() {
    const double steps = steps_begun_by(now_ - settings_.spot->notice);
    const Seconds spare = now_ - state_began_ - cycle_.time_for(steps);
    if (spare < Seconds()) return settle(now_ - state_began_);
    target_ = steps;
    settle(kNever);
    history_.spent[Spent::waiting] += spare;
  }

  /// When the job must leave spot nodes to meet its deadline. The margin is for one more preemption.
  [[nodiscard]] Seconds last_chance() const {
    if (!market_ || !settings_.spot->deadline) return kNever;
    const SaveCycle cycle = cycle_for(campaign_.whole, false);
    const SaveCycle on_spot = cycle_for(campaign_.whole, true);
    const Seconds restart = settings_.restart_time(cycle.save) + settings_.detection;
    const Seconds period = cycle.time_for(cycle.steps);
    const double stretch = expected_time(period, restart, mean_time_to_fault(settings_, fleet_)) / period;
    const double saved = state_ == Spent::productive ? cycle_.after(now_ - state_began_, target_).saved : 0;
    const Seconds margin =
        2 * restart + (on_spot.steps < campaign_.steps ? on_spot.time_for(on_spot.steps) : Seconds());
    return *settings_.spot->deadline -
           cycle.time_for(std::max(1.0, campaign_.steps - saved_ - saved)) * stretch - margin;
  }

  void fall_back() {
    if (now_ < last_chance()) return;  // A save has bought time.
    market_.reset();
    if (state_ == Spent::waiting) return resume();
    if (state_ == Spent::productive) stop_after(steps_begun_by(now_));
  }

  /// Keeps ever fewer, so that a long run takes no more room than a short one.
  void mark(double steps, bool last = false) {
    if (!options_.milestones || (marks_++ % stride_ != 0 && !last)) return;
    std::vector<Milestone>& all = history_.milestones;
    if (all.size() == kMostMilestones) {
      for (std::size_t index = 0; index < kMostMilestones / 2; ++index) all[index] = all[2 * index];
      all.resize(kMostMilestones / 2);
      stride_ *= 2;
    }
    all.push_back({now_, steps, history_.above_idle + history_.node_time * campaign_.idle_node});
  }

  Engine& engine_;
  const Campaign& campaign_;
  const Reliability& settings_;
  HistoryOptions options_;
  std::shared_ptr<const RunPolicies> policies_;
  bool shrinks_;  // By the latest decision.
  int fleet_;
  NodeHealth health_;
  Roster roster_;
  std::vector<int> down_;  // The job's own nodes, by pool.
  std::vector<int> lost_;  // Scratch space, since nearly every event asks for the best condition.
  int spares_up_;
  int spot_in_use_ = 0;
  std::optional<SpotMarket> market_;                                       // Empty on demand.
  mutable std::map<std::pair<const Condition*, bool>, SaveCycle> cycles_;  // And whether it is on spot nodes.
  SaveCycle cycle_;                                                        // Of the stretch that is running.
  bool asks_again_ = false;
  std::pair<Seconds, double> flushing_;  // Until when the last so many steps before it cannot be restored.
  Seconds interrupted_at_;
  const Condition* condition_;

  Seconds now_;  // Up to which the time is booked.
  Spent state_ = Spent::waiting;
  Seconds state_began_;
  Timer state_timer_;
  Timer capacity_timer_;
  Timer deadline_timer_;
  bool started_ = false;
  double saved_ = 0;
  double target_ = 0;  // Steps of the stretch that is running.
  long marks_ = 0;
  long stride_ = 1;
  History history_;
};

}  // namespace

SaveCycle cycle_under(const Condition& condition, const Campaign& campaign, const Reliability& settings,
                      double slowness) {
  const auto expendable = static_cast<int>(campaign.expendable.size());
  double per_hour = kHour / mean_time_to_fault(settings, condition.nodes - expendable);
  per_hour += static_cast<double>(settings.faults.size()) * (kHour / (campaign.steps * campaign.whole.step));
  const SaveCost& save = condition.save;
  if (settings.spot && campaign.spot_nodes() > 0 &&
      settings.spot->notice < condition.step + save.stall + save.lag)
    per_hour += kHour / mean_time_to_preemption(*settings.spot, campaign.spot_nodes(),
                                                settings.policy() == Recovery::shrink || settings.spares > 0);
  // What generators' outages add to a step is repair time, which the model's error does not scale.
  const Seconds modelled = expendable > 0 ? std::min(campaign.ideal_step, condition.step) : condition.step;
  return cycle_of(settings.checkpoint, condition.step + modelled * (slowness - 1), save,
                  per_hour > 0 ? kHour / per_hour : kNever, campaign.steps);
}

History live(const Campaign& campaign, const Reliability& settings, const HistoryOptions& options) {
  Engine engine;
  CheckpointedRun run(engine, campaign, settings, options);
  engine.run();
  return std::move(run).history();
}

}  // namespace rehearse
