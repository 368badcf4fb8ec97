#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "models/rl/plan.hpp"
#include "sim/actions.hpp"
#include "sim/tally.hpp"
#include "sim/timeline.hpp"

namespace rehearse {

enum class Phase : std::uint8_t {
  rollout,
  reward,
  old_log_probs,
  reference,
  critic,
  update,
  switching,
  weight_sync,
  driver,
  validation
};

inline constexpr auto kPhaseNames =
    std::to_array<std::string_view>({"rollout", "reward", "old_log_probs", "reference", "critic", "update",
                                     "switch", "weight_sync", "driver", "validation"});

inline const auto& names_of(Phase /*unused*/) { return kPhaseNames; }

/// What a GPU is busy with, and then what it is idle for.
enum class Use : std::uint8_t {
  rollout,
  update,
  reward,
  tail,         ///< Other replicas still generate.
  tools,        ///< Its rollouts wait for tools or sandboxes.
  freed,        ///< Its rollouts were moved to other replicas.
  samples,      ///< The trainer waits for rollouts.
  training,     ///< Other roles are running.
  weight_sync,  ///< With the switch between engines and trainer.
  host,         ///< Rule-based rewards, and the driver.
};

inline constexpr auto kUseNames = std::to_array<std::string_view>(
    {"rollout", "update", "reward", "tail", "tools", "freed", "samples", "training", "weight_sync", "host"});

inline const auto& names_of(Use /*unused*/) { return kUseNames; }

using PhaseTimes = Tally<Phase, Seconds, kPhaseNames.size()>;
using GpuSeconds = Tally<Use, Seconds, kUseNames.size()>;

/// Accounts for wall time by phase, and for every GPU's time by its use.
class Ledger {
 public:
  /// The references must outlive this.
  Ledger(const Engine& engine, const std::vector<GpuSet>& sets, bool with_timeline);

  /// A phase goes on while it has been entered more often than left. Phases may overlap.
  void change(Phase phase, int entries);

  /// Adds GPUs to a use, or with a `sign` of -1 takes them away. The others' use follows from the phases.
  void change(GpuRange gpus, Use use, int sign);

  /// These GPUs now generate, or now train, whatever their set began with.
  void reassign(GpuRange gpus, bool to_generation);
  /// Runs an action as part of a phase.
  Action during(Phase phase, Action action);

  void set_trainer_waits(bool waits);

  /// Since the last call.
  PhaseTimes take_phases();
  Seconds take_trainer_wait();

  /// By set, so far.
  const std::vector<GpuSeconds>& gpu_seconds();

  Timeline timeline;

 private:
  void advance();
  [[nodiscard]] Use idle_use(bool generates, bool trains) const;

  const Engine& engine_;
  const std::vector<GpuSet>& sets_;
  Seconds since_;
  Tally<Phase, int, kPhaseNames.size()> entries_;
  Tally<Phase, int, kPhaseNames.size()> tracks_;
  std::vector<Tally<Use, int, kUseNames.size()>> in_use_;
  std::vector<int> reassigned_;  // By set: the GPUs that have the other role now.
  bool trainer_waits_ = false;
  PhaseTimes phases_;
  Seconds trainer_wait_;
  std::vector<GpuSeconds> gpu_seconds_;
};

}  // namespace rehearse
