#pragma once

#include "models/reliability/settings.hpp"

namespace rehearse {

/// Steps and saves in turn, from a checkpoint until something changes, in closed form. A save starts only
/// when the one before can be restored, since they share a buffer.
struct SaveCycle {
  Seconds step;
  double steps = 1;  ///< Between saves.
  SaveCost save;
  Seconds mean_time_to_failure = kNever;  ///< That it was chosen for.

  /// What so much time has given.
  struct Progress {
    double saved = 0;  ///< Steps.
    Seconds saving;    ///< For the checkpoints that hold them.
    Seconds lost;      ///< Since the last of those.
    Seconds working;   ///< In steps, whether they are saved or not.
  };

  /// Until so many steps are done and saved. The last of them is saved even if no save is due.
  [[nodiscard]] Seconds time_for(double count) const;

  /// Of a job that is to do `count` steps, and is killed after `elapsed`, or has ended by then.
  [[nodiscard]] Progress after(Seconds elapsed, double count) const;
};

/// The work between saves that wastes least under exponential failures.
Seconds optimal_interval(Seconds mean_time_to_failure, const SaveCost& save);

/// The mean time for so much work and a save, with the failures that strike them and the restarts.
Seconds expected_time(Seconds work_and_save, Seconds restart, Seconds mean_time_to_failure);

/// The cycle that the settings ask for, in whole steps, and no more than `most`.
SaveCycle cycle_of(const Checkpointing& settings, Seconds step, const SaveCost& save,
                   Seconds mean_time_to_failure, double most);

}  // namespace rehearse
