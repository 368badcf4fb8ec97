#pragma once

#include <cmath>

#include "models/inference/prefix.hpp"

namespace rehearse {

/// The tokens that a sequence would have gained had it decoded in every iteration. Under speculation it gains
/// the mean number, in whole tokens.
class TokenClock {
 public:
  explicit TokenClock(double tokens_per_iteration) : rate_(tokens_per_iteration) {}

  [[nodiscard]] std::int64_t iterations() const { return iterations_; }
  [[nodiscard]] Tokens now() const { return after(0); }
  [[nodiscard]] Tokens after(std::int64_t iterations) const {
    return static_cast<Tokens>(static_cast<double>(iterations_ + iterations) * rate_);
  }

  /// The fewest, from 1, after which it shows at least this.
  [[nodiscard]] std::int64_t iterations_to(Tokens tokens) const {
    auto iterations =
        std::max<std::int64_t>(1, std::llround(static_cast<double>(tokens) / rate_) - iterations_ - 1);
    while (after(iterations) < tokens) ++iterations;
    return iterations;
  }

  void advance(std::int64_t iterations) { iterations_ += iterations; }

 private:
  double rate_;
  std::int64_t iterations_ = 0;
};

}  // namespace rehearse
