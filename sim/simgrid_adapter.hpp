#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "sim/network.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// The only door to SimGrid, which owns the clock, the main loop and max-min sharing of bandwidth.
/// Use `Engine` instead. SimGrid's state is global, so a process can make only one of these.
class SimGridAdapter {
 public:
  using Token = std::uint32_t;

  struct Hooks {
    std::function<std::optional<Seconds>()> next_event;  ///< When our own queue is next due.
    std::function<void()> clock_advanced;
    std::function<void(Token)> transfer_done;  ///< Must not start a transfer itself.
  };

  explicit SimGridAdapter(Hooks hooks);
  SimGridAdapter(const SimGridAdapter&) = delete;
  SimGridAdapter& operator=(const SimGridAdapter&) = delete;
  ~SimGridAdapter();

  [[nodiscard]] static Seconds now();

  /// Starts at once, without latency. SimGrid learns of a link of `links` when a path first uses it.
  void transfer(const Path& path, const std::vector<Bandwidth>& links, Bytes size, Token token);

  /// Returns when no event and no transfer is left.
  void run();

 private:
  struct Internals;
  std::unique_ptr<Internals> state_;
};

}  // namespace rehearse
