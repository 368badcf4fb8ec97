#include "models/reliability/history.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "models/reliability/faults.hpp"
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

class Life {
 public:
  Life(const Campaign& campaign, const Reliability& settings, const HistoryOptions& options)
      : campaign_(campaign),
        settings_(settings),
        options_(options),
        fleet_(campaign.whole.nodes + settings.spares),
        faults_(settings, fleet_, options.seed),
        roster_(fleet_, campaign.whole.nodes),
        condition_(&campaign.whole) {
    if (settings.spot) market_.emplace(*settings.spot, options.seed);
    if (now_ >= last_chance()) market_.reset();
    mark(0);
    resume();
  }

  History run() && {
    while (saved_ < campaign_.steps) {
      const auto [time, handle] = next_event();
      if (time == kNever || is_hopeless()) return give_up();
      pass_until(time);
      (this->*handle)();
      ++history_.events;
    }
    mark(saved_, true);
    return std::move(history_);
  }

 private:
  using Handler = void (Life::*)();

  /// Of those that are due together, the first listed.
  [[nodiscard]] std::pair<Seconds, Handler> next_event() const {
    return std::ranges::min({std::pair<Seconds, Handler>(state_ends_, &Life::end_state),
                             {roster_.next_return(), &Life::repair},
                             {faults_.next_time(), &Life::fail},
                             {market_ ? market_->next_change() : kNever, &Life::change_capacity},
                             {std::max(now_, last_chance()), &Life::fall_back}},
                            {}, &std::pair<Seconds, Handler>::first);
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
    const int in_use = state_ == Spent::waiting ? 0 : condition_->nodes;
    history_.node_time += elapsed * (market_ ? in_use : fleet_);
    if (market_) history_.spot_node_time += elapsed * in_use;
    if (state_ == Spent::detection) history_.above_idle += elapsed * condition_->hanging;
    if (state_ != Spent::productive) history_.spent[state_] += elapsed;
  }

  void enter(Spent state, Seconds duration) {
    if (now_ > state_began_) mark(saved_);
    state_ = state;
    state_began_ = now_;
    state_ends_ = now_ + duration;
  }

  [[nodiscard]] SaveCycle cycle_for(const Condition& condition) const {
    return cycle_for(condition, began_on_spot_);
  }

  [[nodiscard]] SaveCycle cycle_for(const Condition& condition, bool on_spot) const {
    const auto [known, is_new] = cycles_.try_emplace({condition.nodes, on_spot});
    if (is_new)
      known->second =
          cycle_under(condition, campaign_, on_spot ? settings_ : without_spot(settings_), options_.slowness);
    return known->second;
  }

  [[nodiscard]] const Condition* best_condition() const {
    const int nodes = std::min(roster_.up(), market_ ? market_->nodes() : fleet_);
    if (nodes >= campaign_.whole.nodes) return &campaign_.whole;
    return settings_.policy() == Recovery::shrink ? campaign_.shrunk(nodes) : nullptr;
  }

  void resume() {
    const Condition* best = best_condition();
    if (best == nullptr) return enter(Spent::waiting, kNever);
    condition_ = best;
    roster_.use(best->nodes);
    enter(Spent::restart, std::exchange(started_, true) ? settings_.restart_time(best->save) : Seconds());
  }

  void end_state() {
    if (state_ == Spent::restart && best_condition() == condition_) {
      began_on_spot_ = market_.has_value();
      target_ = campaign_.steps - saved_;
      return enter(Spent::productive, cycle_for(*condition_).time_for(target_));
    }
    if (state_ == Spent::productive) settle(kNever);
    if (saved_ < campaign_.steps) resume();
  }

  /// Books the stretch of steps that ends now, as it was after `elapsed`.
  void settle(Seconds elapsed) {
    const SaveCycle cycle = cycle_for(*condition_);
    const auto [saved, saving, lost, working] = cycle.after(elapsed, target_);
    const Seconds ideal = std::min(cycle.step, campaign_.ideal_step * options_.slowness);
    history_.spent[Spent::productive] += saved * ideal;
    history_.spent[Spent::degraded] += saved * (cycle.step - ideal);
    history_.spent[Spent::checkpoints] += saving;
    history_.spent[Spent::lost] += lost;
    history_.steps_worked += working / cycle.step;
    history_.above_idle += working * condition_->working;
    mark(saved_ + working / cycle.step);
    saved_ += saved;
  }

  /// The steps of this stretch that will be done when the one that runs at `time` ends.
  [[nodiscard]] double steps_begun_by(Seconds time) const {
    const SaveCycle cycle = cycle_for(*condition_);
    const Seconds working = cycle.after(std::max(Seconds(), time - state_began_), target_).working;
    return std::clamp(std::ceil(working / cycle.step - 1e-9), 1.0, target_);
  }

  void stop_after(double steps) {
    target_ = std::min(target_, steps);
    state_ends_ = std::max(now_, state_began_ + cycle_for(*condition_).time_for(target_));
  }

  void fail() {
    const Fault fault = faults_.take();
    bool stops = false;
    for (int node = fault.node; node < fault.node + fault.nodes; ++node) {
      if (node < std::ssize(campaign_.expendable) && campaign_.expendable[node]) continue;
      stops = stops || roster_.uses(node);
      if (settings_.policy() != Recovery::replace) roster_.take_down(node, now_ + *fault.repair);
    }
    if (!stops || state_ == Spent::waiting) return;
    ++history_.failures;
    if (state_ == Spent::productive) settle(now_ - state_began_);
    if (state_ != Spent::detection) enter(Spent::detection, settings_.detection);
  }

  void repair() {
    roster_.bring_back();
    use_new_nodes();
  }

  // A job that has shrunk grows back at its next checkpoint, or after this step if none is due before its
  // end.
  void use_new_nodes() {
    if (state_ == Spent::waiting) return resume();
    if (state_ != Spent::productive || best_condition()->nodes <= condition_->nodes) return;
    const double between = cycle_for(*condition_).steps;
    const double begun = steps_begun_by(now_);
    stop_after(between >= campaign_.steps - saved_ ? begun : std::ceil(begun / between) * between);
  }

  void change_capacity() {
    market_->change();
    if (state_ == Spent::waiting || market_->nodes() >= condition_->nodes) return use_new_nodes();
    ++history_.preemptions;
    if (state_ == Spent::productive) save_on_notice();
    resume();
  }

  // The warning came a while ago. If there was time, the job then ended its step and saved.
  void save_on_notice() {
    const double steps = steps_begun_by(now_ - settings_.spot->notice);
    const Seconds spare = now_ - state_began_ - cycle_for(*condition_).time_for(steps);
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
    const double saved =
        state_ == Spent::productive ? cycle_for(*condition_).after(now_ - state_began_, target_).saved : 0;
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

  const Campaign& campaign_;
  const Reliability& settings_;
  HistoryOptions options_;
  int fleet_;
  FaultStream faults_;
  Roster roster_;
  std::optional<SpotMarket> market_;                          // Empty on demand.
  mutable std::map<std::pair<int, bool>, SaveCycle> cycles_;  // By nodes, and whether those are spot.
  bool began_on_spot_ = false;
  const Condition* condition_;

  Seconds now_;
  Spent state_ = Spent::waiting;
  Seconds state_began_;
  Seconds state_ends_;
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
  const auto expendable = static_cast<int>(std::ranges::count(campaign.expendable, true));
  double per_hour = kHour / mean_time_to_fault(settings, condition.nodes - expendable);
  per_hour += static_cast<double>(settings.faults.size()) * (kHour / (campaign.steps * campaign.whole.step));
  const SaveCost& save = condition.save;
  if (settings.spot && settings.spot->notice < condition.step + save.stall + save.lag)
    per_hour += kHour / mean_time_to_preemption(*settings.spot, campaign.whole.nodes,
                                                settings.policy() == Recovery::shrink);
  // What generators' outages add to a step is repair time, which the model's error does not scale.
  const Seconds modelled = expendable > 0 ? std::min(campaign.ideal_step, condition.step) : condition.step;
  return cycle_of(settings.checkpoint, condition.step + modelled * (slowness - 1), save,
                  per_hour > 0 ? kHour / per_hour : kNever, campaign.steps);
}

History live(const Campaign& campaign, const Reliability& settings, const HistoryOptions& options) {
  return Life(campaign, settings, options).run();
}

}  // namespace rehearse
