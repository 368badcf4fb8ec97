#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "sim/network.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// The only door to SimGrid, which shares bandwidth by max-min, and advances the time while it runs.
/// Use `Engine` instead. SimGrid's state is global, so a process can make only one of these.
class SimGridAdapter {
 public:
  using Token = std::uint32_t;

  struct Hooks {
    std::function<Seconds()> next_event;  ///< When our own queue is next due, or `kNever`.
    std::function<void(Seconds now)> clock_advanced;
    std::function<void(Token, Seconds now)> transfer_done;  ///< Must not start a transfer itself.
  };

  /// Its clock starts at `start`.
  SimGridAdapter(Seconds start, Hooks hooks);
  SimGridAdapter(const SimGridAdapter&) = delete;
  SimGridAdapter& operator=(const SimGridAdapter&) = delete;
  ~SimGridAdapter();

  /// Starts at once, without latency. SimGrid learns of a link of `links` when a path first uses it.
  void transfer(const Path& path, const std::vector<Bandwidth>& links, Bytes size, Token token);

  /// Does nothing unless that transfer is running.
  void cancel(Token token);

  /// Returns when no event and no transfer is left.
  void run();

 private:
  struct Internals;
  std::unique_ptr<Internals> state_;
};

}  // namespace rehearse
