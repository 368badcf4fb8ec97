#include "analysis/results/study.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

std::vector<Reading> readings_of(const Result& result) {
  std::vector<Reading> readings{{{"fits", "Fits", Unit::count}, "", result.fits() ? 1.0 : 0.0, true}};
  for (const auto& [info, value, minor] : result.metrics) readings.push_back({info, "", value, minor});
  for (const Split& split : result.splits) {
    for (const auto& [info, value, minor] : split.parts)
      readings.push_back(
          {{split.info.name + "." + info.name, info.label, info.unit}, split.info.label, value, split.minor});
  }
  return readings;
}

}  // namespace

std::string text_of(const Cell& cell) {
  return std::visit([](const auto& value) { return fmt::format("{}", value); }, cell);
}

const Reading* Point::find(std::string_view name) const {
  const auto found =
      std::ranges::find_if(readings, [name](const Reading& each) { return each.info.name == name; });
  return found != readings.end() ? &*found : nullptr;
}

double Point::value(std::string_view name) const {
  const Reading* reading = find(name);
  return reading != nullptr ? reading->value : std::nan("");
}

Point point_of(const Result& result) {
  return {.status = result.fits() ? Status::ok : Status::does_not_fit,
          .reason = result.misfit_reason(),
          .readings = readings_of(result),
          .errors = result.errors};
}

}  // namespace rehearse
