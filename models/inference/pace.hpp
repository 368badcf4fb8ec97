#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "sim/tally.hpp"
#include "sim/units.hpp"
#include "sim/values/enum_names.hpp"

namespace rehearse {

/// What an inference engine spends time on. `prefill` is what prompts add to an iteration.
enum class EngineWork : std::uint8_t { matrices, attention, traffic, host, prefill };

inline constexpr auto kEngineWorkNames =
    std::to_array<std::string_view>({"matrices", "attention", "traffic", "host", "prefill"});

inline const auto& names_of(EngineWork /*unused*/) { return kEngineWorkNames; }

using EngineTimes = Tally<EngineWork, Seconds, kEngineWorkNames.size()>;

/// The iterations of a batch that does not change. Each reads more context than the one before, by the same
/// amount, so any number of them has a closed form.
struct Pace {
  Seconds matrices;
  Seconds traffic;
  Seconds attention;  ///< In the first iteration.
  Seconds growth;     ///< Of attention, from one iteration to the next.
  Seconds floor;      ///< What runs beside the kernels, and must end too: their launches, or hidden traffic.
  Seconds host;       ///< Between iterations.
  EngineWork floor_is = EngineWork::host;

  friend Pace operator*(const Pace& pace, double factor) {
    return {pace.matrices * factor, pace.traffic * factor, pace.attention * factor,
            pace.growth * factor,   pace.floor * factor,   pace.host * factor,
            pace.floor_is};
  }

  [[nodiscard]] Seconds time_of(int iterations) const;
  [[nodiscard]] EngineTimes parts_of(int iterations) const;

  /// The fewest iterations, from 1 to `most`, that take at least `time`.
  [[nodiscard]] int iterations_covering(Seconds time, int most) const;
};

}  // namespace rehearse
