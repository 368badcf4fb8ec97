#include "sim/values/model_error.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

/// Of what is site-wide, the share that carries over to other software, or to other hardware.
constexpr double kCarriedOver = 0.5;

double doublings_between(const RunTraits& a, const RunTraits& b) {
  double sum = 0;
  for (const auto& [name, size] : a.sizes) {
    const auto other = b.sizes.find(name);
    sum += std::abs(std::log2(other != b.sizes.end() ? size / other->second : size));
  }
  for (const auto& [name, size] : b.sizes) sum += a.sizes.contains(name) ? 0 : std::abs(std::log2(size));
  return sum;
}

double shared_count(const std::set<std::string>& a, const std::set<std::string>& b) {
  return static_cast<double>(
      std::ranges::count_if(a, [&b](const std::string& each) { return b.contains(each); }));
}

/// The run, and then its lessons with their signs.
std::vector<std::pair<const RunTraits*, double>> terms_of(const ModelError& error) {
  std::vector<std::pair<const RunTraits*, double>> terms{{&error.run, error.factor}};
  for (const auto& [run, weight] : error.lessons) terms.emplace_back(&run, -weight * error.factor);
  return terms;
}

}  // namespace

Likeness::Likeness(const RunTraits& a, const RunTraits& b)
    : unmeasured(shared_count(a.unmeasured, b.unmeasured)),
      distance(doublings_between(a, b) + static_cast<double>(a.features.size() + b.features.size()) -
               2 * shared_count(a.features, b.features)),
      kinship((a.software == b.software ? 1 : kCarriedOver) * (a.hardware == b.hardware ? 1 : kCarriedOver)) {
  std::ranges::transform(a.exposures, b.exposures, exposures.begin(), std::multiplies());
  if (a.figure != b.figure) kinship = 0;
}

double Likeness::covariance(const ErrorScales& scales) const {
  const ByErrorCause deviations = scales.by_cause();
  double variance = unmeasured * scales.unmeasured * scales.unmeasured;
  for (std::size_t cause = 0; cause < exposures.size(); ++cause)
    variance += exposures[cause] * deviations[cause] * deviations[cause];
  return variance * kinship * std::lerp(std::exp(-distance / scales.reach), 1.0, scales.site_wide);
}

double ModelError::deviation() const { return std::sqrt(covariance_of(*this, *this)); }

double ModelError::range() const { return std::exp(kRangeDeviations * deviation()); }

// Two predictions of the same run, or that learnt from the same run, also share what is particular to it.
double covariance_of(const ModelError& a, const ModelError& b) {
  double sum = 0;
  for (const auto& [one, one_weight] : terms_of(a)) {
    for (const auto& [other, other_weight] : terms_of(b)) {
      const bool same = &a == &b ? one == other : (one == &a.run) == (other == &b.run) && *one == *other;
      sum += one_weight * other_weight *
             (Likeness(*one, *other).covariance(a.scales) + (same ? std::pow(a.scales.repeat, 2) : 0));
    }
  }
  return sum;
}

}  // namespace rehearse
