#pragma once

#include "models/inference/fleet.hpp"
#include "models/serving/outcome.hpp"
#include "models/serving/plan.hpp"
#include "models/serving/scaling/scaling.hpp"

namespace rehearse {

/// Carries out a scaling policy on one service. All its replicas run at first.
///
/// A new replica is paid for while it starts and loads its weights. One that goes first ends its requests.
class Autoscaler {
 public:
  /// The references must outlive this. `capacities` are by the plan's replicas.
  Autoscaler(const ServingJob& job, const ServicePlan& plan, const std::vector<SteadyLoad>& capacities,
             Fleet& fleet, Transfers& transfers, std::function<void(GpuRange, bool taken)> changed);

  /// At the end of a period.
  void decide(const LoadSample& sample);

  /// Replicas that are starting never open.
  void stop() { stopped_ = true; }

  [[nodiscard]] bool holds(int replica) const { return slots_[replica].state != State::off; }

  /// For which a replica has been paid for so far, and of that, for which it was starting.
  [[nodiscard]] std::pair<Seconds, Seconds> times_of(int replica) const;
  [[nodiscard]] int starts() const { return starts_; }

 private:
  enum class State : std::uint8_t { running, starting, draining, off };
  struct Slot {
    int group = 0;
    State state = State::running;
    Seconds since;
    Seconds held;
    Seconds starting;
  };

  void set_state(int replica, State state);
  void tidy();
  void count_replicas();
  void grow(int group, int replicas);
  void shrink(int group, int replicas);
  void start(int replica);
  Action load_weights(int replica);

  const ServicePlan& plan_;
  const Autoscaling& settings_;
  ActivePolicy<ScalingPolicy> policy_;
  Fleet& fleet_;
  Transfers& transfers_;
  std::function<void(GpuRange, bool taken)> changed_;
  std::vector<Slot> slots_;  // By replica.
  std::vector<LoadSample> history_;
  ScalingView view_;
  std::vector<std::deque<int>> wanted_;  // By group: the sizes that were asked for within the cool-down.
  std::map<std::pair<int, int>, Action> loads_;  // By source and replica.
  int starts_ = 0;
  bool stopped_ = false;
};

}  // namespace rehearse
