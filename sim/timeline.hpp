#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sim/engine.hpp"
#include "sim/values/result.hpp"

namespace rehearse {

/// Records what things are doing as the engine's clock moves. Unless it is on, it costs nothing.
class Timeline {
 public:
  Timeline(const Engine& engine, bool on) : engine_(engine), on_(on) {}

  [[nodiscard]] bool on() const { return on_; }
  int add_track(std::string group, std::string name);

  /// From now on. An empty name means nothing.
  void set(int track, std::string_view name);

  /// The same as "decode: up to 64", by powers of two so that small changes make no new interval.
  void set_level(int track, std::string_view name, long count);

  /// The tracks that have something, ended now.
  [[nodiscard]] std::vector<Track> tracks() const;

 private:
  const Engine& engine_;
  bool on_;
  std::vector<Track> tracks_;
  std::vector<Track::Interval> open_;
};

}  // namespace rehearse
