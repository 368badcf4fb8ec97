#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/units.hpp"
#include "sim/values/enum_names.hpp"

namespace rehearse {

enum class Precision : std::uint8_t { fp32, fp16, bf16, fp8, fp4 };

inline const auto& names_of(Precision /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"fp32", "fp16", "bf16", "fp8", "fp4"});
  return kNames;
}

constexpr Bytes size_of(Precision precision) {
  constexpr std::array kBytes{4.0, 2.0, 2.0, 1.0, 0.5};
  return Bytes(kBytes[static_cast<std::size_t>(precision)]);
}

/// What a GPU draws at its full clock, as shares of its TDP. They are rounded from measured kernels.
struct PowerShares {
  double idle = 0.17;
  double waiting = 0.32;
  double memory_bound = 0.70;
  double compute_bound = 0.98;
};

/// A rental price that someone once published. It only stands in for the user's own.
struct ListPrice {
  double usd_per_hour = 0;
  std::string source;
};

/// A datasheet. Rates are dense; links are per direction.
struct Gpu {
  std::string name = "custom";
  std::string architecture = "generic";
  std::optional<std::string> like;
  FlopRate fp16;
  bool bf16 = true;
  std::optional<FlopRate> fp32;
  std::optional<FlopRate> fp8;
  std::optional<FlopRate> fp4;
  Bytes memory;
  Bandwidth memory_bandwidth;
  int sms = 128;
  std::optional<Bandwidth> nvlink;
  std::optional<Bandwidth> nvlink_pair;
  Bandwidth host_link = 31.5 * kGBps;
  std::optional<Watts> tdp;
  PowerShares power;
  std::optional<Watts> power_cap;
  double clock = 1;
  std::optional<ListPrice> list_price;

  /// Empty if the GPU has no matrix units for the precision.
  [[nodiscard]] std::optional<FlopRate> peak(Precision precision) const {
    if (precision == Precision::fp32) return fp32;
    if (precision == Precision::fp8) return fp8;
    return precision == Precision::fp4 ? fp4 : fp16;
  }
};

}  // namespace rehearse
