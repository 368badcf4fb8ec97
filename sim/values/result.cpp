#include "sim/values/result.hpp"

#include <array>
#include <stdexcept>

namespace rehearse {

std::string_view symbol_of(Unit unit) {
  constexpr auto kSymbols =
      std::to_array<std::string_view>({"1", "1", "s", "GiB", "tokens/s", "TFLOP/s", "GPU-hours", "USD",
                                       "FLOP", "GPU-s", "1", "kWh", "kW", "kg", "J"});
  return kSymbols.at(static_cast<std::size_t>(unit));
}

double Result::operator[](std::string_view name) const {
  for (const Metric& metric : metrics) {
    if (metric.info.name == name) return metric.value;
  }
  for (const Split& split : splits) {
    for (const Metric& part : split.parts) {
      if (split.info.name + "." + part.info.name == name) return part.value;
    }
  }
  throw std::out_of_range("the result has no metric " + std::string(name));
}

}  // namespace rehearse
