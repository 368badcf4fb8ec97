#pragma once

#include <optional>

#include "sim/distributions.hpp"
#include "sim/units.hpp"

namespace rehearse {

/// A fixed value, or with `sigma` a log-normal one.
template <class Value>
struct Spread {
  Value mean{};
  double sigma = 0;
  std::optional<Value> cap;
};

inline CappedLogNormal distribution_of(const Spread<double>& spread) {
  return spread.cap && spread.mean > 0 ? CappedLogNormal(spread.mean, spread.sigma, *spread.cap)
                                       : CappedLogNormal(spread.mean, spread.sigma);
}

inline CappedLogNormal distribution_of(const Spread<Seconds>& spread) {
  return distribution_of(Spread<double>{spread.mean.value(), spread.sigma,
                                        spread.cap ? std::optional(spread.cap->value()) : std::nullopt});
}

}  // namespace rehearse
