#pragma once

#include <vector>

#include "sim/units.hpp"

namespace rehearse {

/// A cluster's load, summed over bins of time that double in width as the replay goes on.
class LoadCurve {
 public:
  struct Bin {
    Seconds queued;      ///< Job time.
    Seconds booked;      ///< GPU time, as is the next.
    Seconds fragmented;  ///< Free while a job waits for which they would be enough, were they together.
  };

  /// From the end of the last call, or from time 0.
  void extend(Seconds until, double queued_jobs, int booked_gpus, int fragmented_gpus);

  [[nodiscard]] Seconds width() const { return width_; }
  [[nodiscard]] Seconds end() const { return end_; }
  [[nodiscard]] const std::vector<Bin>& bins() const { return bins_; }
  [[nodiscard]] Seconds total(Seconds Bin::*part) const;

 private:
  Seconds width_{1};
  Seconds end_;
  std::vector<Bin> bins_;
};

}  // namespace rehearse
