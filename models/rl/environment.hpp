#pragma once

#include <functional>
#include <memory>

#include "models/rl/context.hpp"

namespace rehearse {

/// Sums over all episodes.
struct EnvironmentTimes {
  Seconds queued;  ///< For a sandbox, or for the simulator and the rest of the slice.
  Seconds starting;
  Seconds working;
  double episodes = 0;
  double calls = 0;

  EnvironmentTimes& operator+=(const EnvironmentTimes& other) {
    queued += other.queued;
    starting += other.starting;
    working += other.working;
    episodes += other.episodes;
    calls += other.calls;
    return *this;
  }
};

/// What an agent's episodes act on. After `begin` and after each `call`, it reports the episode ready.
class Environment {
 public:
  using Ready = std::function<void(int episode)>;

  Environment() = default;
  Environment(const Environment&) = delete;
  Environment& operator=(const Environment&) = delete;
  virtual ~Environment() = default;

  virtual void begin(int episode) = 0;
  virtual void call(int episode, Seconds tool_time) = 0;
  virtual void end(int episode) = 0;

  /// Forgets every episode.
  virtual void abort() = 0;

  EnvironmentTimes times;
};

/// Tools on CPUs, in a bounded pool of sandboxes if the agent has one.
std::unique_ptr<Environment> make_tools(const RlContext& context, const Agent& agent,
                                        Environment::Ready ready);

/// A simulator on GPUs, which steps slices of the episodes in turn (RLinf-VLA).
std::unique_ptr<Environment> make_gpu_environment(const RlContext& context, const Agent& agent,
                                                  Environment::Ready ready);

}  // namespace rehearse
