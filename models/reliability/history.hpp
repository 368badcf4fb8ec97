#pragma once

#include <functional>
#include <optional>
#include <set>
#include <vector>

#include "models/reliability/cycle.hpp"
#include "models/reliability/policies.hpp"
#include "sim/tally.hpp"

// One course that a whole run could take. It has no flows, so a process can simulate many.
namespace rehearse {

/// Where a run's time goes.
enum class Spent : std::uint8_t { productive, checkpoints, lost, detection, restart, waiting, degraded };

inline constexpr auto kSpentNames = std::to_array<std::string_view>(
    {"productive", "checkpoints", "lost", "detection", "restart", "waiting", "degraded"});

using SpentTime = Tally<Spent, Seconds, kSpentNames.size()>;

/// How the job runs on some of its nodes, as simulated once.
struct Condition {
  int nodes = 0;
  Seconds step;
  SaveCost save;
  Watts working;  ///< What its GPUs draw above idling: in a step,
  Watts hanging;  ///< and while they wait in a collective for a node that has died.
};

struct Campaign {
  double steps = 0;
  Seconds ideal_step;  ///< What a step takes beyond this counts as degraded.
  Condition whole;
  Watts idle_node;  ///< With its host.

  std::set<int> expendable;  ///< The nodes that the job goes on without.

  std::vector<int> pools;  ///< By node. Empty means that all are in the first.
  int stable_nodes = 0;    ///< Those that no spot market stops the job for.

  /// The best that the job can do without so many nodes of each pool; null if it cannot run. Only for
  /// `Recovery::shrink`.
  std::function<const Condition*(const std::vector<int>& lost)> shrunk;

  /// Null stands for the built-in ones that the settings name.
  std::shared_ptr<const RunPolicies> policies;

  [[nodiscard]] int spot_nodes() const { return whole.nodes - stable_nodes; }
};

/// The state of a run at some time.
struct Milestone {
  Seconds time;
  double steps = 0;
  Joules energy;
};

enum class Ending : std::uint8_t { finished, starved, thrashing };

struct History {
  Ending ending = Ending::finished;
  SpentTime spent;
  double steps_worked = 0;  ///< With those that were lost.
  int failures = 0;
  int preemptions = 0;
  int events = 0;
  int decisions = 0;  ///< Of programs and callables.
  double saves = 0;
  Seconds mean_interval;   ///< Of the work between those.
  Seconds node_time;       ///< That is paid for,
  Seconds spot_node_time;  ///< and of that, at the spot price.
  Joules above_idle;
  std::vector<Milestone> milestones;

  [[nodiscard]] Seconds duration() const { return spent.total(); }
};

struct HistoryOptions {
  int seed = 1;
  double slowness = 1;  ///< A factor on every step, for the model's own error.
  bool milestones = false;
};

/// Its interval is in whole steps, and if it is optimal, so for the faults and preemptions that this size
/// meets.
SaveCycle cycle_under(const Condition& condition, const Campaign& campaign, const Reliability& settings,
                      double slowness = 1);

History live(const Campaign& campaign, const Reliability& settings, const HistoryOptions& options);

}  // namespace rehearse
