#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/tally.hpp"
#include "sim/units.hpp"
#include "sim/values/enum_names.hpp"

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
using Breakdown = Tally<Activity, Seconds, kActivityNames.size()>;

}  // namespace rehearse
