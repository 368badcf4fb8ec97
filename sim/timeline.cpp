#include "sim/timeline.hpp"

#include <fmt/format.h>

#include <bit>
#include <utility>

namespace rehearse {
namespace {

void close(Track::Interval interval, Track& track, Seconds now) {
  interval.end = now;
  if (!interval.name.empty() && interval.end > interval.start) track.intervals.push_back(std::move(interval));
}

}  // namespace

int Timeline::add_track(std::string group, std::string name) {
  if (!on_) return 0;
  tracks_.push_back({std::move(group), std::move(name), {}});
  open_.emplace_back();
  return static_cast<int>(tracks_.size()) - 1;
}

void Timeline::set(int track, std::string_view name) {
  if (!on_ || open_[track].name == name) return;
  close(std::exchange(open_[track], {std::string(name), engine_.now(), {}}), tracks_[track], engine_.now());
}

void Timeline::set_level(int track, std::string_view name, long count) {
  if (!on_) return;
  set(track,
      count > 0 ? fmt::format("{}: up to {}", name, std::bit_ceil(static_cast<unsigned long>(count))) : "");
}

std::vector<Track> Timeline::tracks() const {
  std::vector<Track> all = tracks_;
  for (std::size_t track = 0; track < all.size(); ++track) close(open_[track], all[track], engine_.now());
  std::erase_if(all, [](const Track& track) { return track.intervals.empty(); });
  return all;
}

}  // namespace rehearse
