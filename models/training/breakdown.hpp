#pragma once

#include <array>
#include <cstdint>
#include <numeric>
#include <string_view>

#include "sim/enum_names.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// What a GPU is doing, or waiting for.
enum class Activity : std::uint8_t {
  compute,
  recompute,
  optimizer,
  host,
  pipeline_bubble,
  tp,
  cp,
  ep,
  pp,
  dp,
  offload,
  input
};

inline constexpr auto kActivityNames =
    std::to_array<std::string_view>({"compute", "recompute", "optimizer", "host", "pipeline_bubble", "tp",
                                     "cp", "ep", "pp", "dp", "offload", "input"});

inline const auto& names_of(Activity /*unused*/) { return kActivityNames; }

/// Time by activity.
class Breakdown {
 public:
  Breakdown() = default;
  Breakdown(Activity activity, Seconds time) { (*this)[activity] = time; }

  Seconds& operator[](Activity activity) { return times_[static_cast<std::size_t>(activity)]; }
  Seconds operator[](Activity activity) const { return times_[static_cast<std::size_t>(activity)]; }

  [[nodiscard]] Seconds total() const { return std::accumulate(times_.begin(), times_.end(), Seconds()); }

  Breakdown& operator+=(const Breakdown& other) {
    for (std::size_t index = 0; index < times_.size(); ++index) times_[index] += other.times_[index];
    return *this;
  }
  friend Breakdown operator*(Breakdown breakdown, double factor) {
    for (Seconds& time : breakdown.times_) time *= factor;
    return breakdown;
  }

 private:
  std::array<Seconds, kActivityNames.size()> times_{};
};

}  // namespace rehearse
