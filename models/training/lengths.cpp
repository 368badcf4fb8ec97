#include "models/training/lengths.hpp"

#include <boost/math/tools/roots.hpp>
#include <boost/random/lognormal_distribution.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "sim/random.hpp"

namespace rehearse {
namespace {

constexpr double kDefaultSigma = 1;

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// The mean of the logarithm at which E[min(X, cap)] is `mean`.
double log_mean_for(double mean, double sigma, double cap) {
  const auto excess = [=](double mu) {
    const double z = (std::log(cap) - mu) / sigma;
    return std::exp(mu + sigma * sigma / 2) * normal_cdf(z - sigma) + cap * normal_cdf(-z) - mean;
  };
  const double lowest = std::log(mean) - sigma * sigma / 2 - 1;
  const double highest = std::log(cap) + 10 * sigma;
  if (excess(highest) <= 0) return highest;
  return boost::math::tools::bisect(excess, lowest, highest, [](double a, double b) { return b - a < 1e-9; })
      .first;
}

}  // namespace

std::vector<int> draw_lengths(const Lengths& lengths, int count, int cap, std::uint64_t seed) {
  const double sigma = lengths.sigma.value_or(kDefaultSigma);
  const double mu = lengths.mean ? log_mean_for(*lengths.mean, sigma, cap) : 0;
  const RandomStream sequences(seed, "sequence length");
  std::vector<int> drawn;
  for (int sequence = 0; sequence < count; ++sequence) {
    RandomStream random = sequences.of(sequence);
    using Pick = boost::random::uniform_int_distribution<std::size_t>;
    const double length = lengths.mean ? boost::random::lognormal_distribution<>(mu, sigma)(random)
                                       : lengths.observed[Pick(0, lengths.observed.size() - 1)(random)];
    drawn.push_back(static_cast<int>(std::clamp<double>(std::round(length), 1, cap)));
  }
  return drawn;
}

}  // namespace rehearse
