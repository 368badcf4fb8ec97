#pragma once

#include <functional>

#include "models/serving/outcome.hpp"
#include "sim/engine.hpp"

namespace rehearse {

/// Cuts a run of unknown length into a hundred equal intervals or so, by merging them in pairs as it goes on.
class Monitor {
 public:
  /// The engine must outlive this. `read` gives the levels of this instant.
  Monitor(Engine& engine, std::function<ServingInterval()> read);
  Monitor(const Monitor&) = delete;
  Monitor& operator=(const Monitor&) = delete;
  ~Monitor() = default;

  /// Ends the last interval now.
  std::vector<ServingInterval> finish();

  ServingInterval current;  ///< For its client to count requests in.

 private:
  void take_reading();
  void close_interval();
  void await_reading();

  Engine& engine_;
  std::function<ServingInterval()> read_;
  Seconds start_;
  Seconds gap_;  // Between readings.
  int readings_ = 0;
  Timer next_;
  std::vector<ServingInterval> intervals_;
};

}  // namespace rehearse
