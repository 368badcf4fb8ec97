#include "models/inference/expert_load.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "sim/distributions.hpp"

namespace rehearse {
namespace {

/// The share of the variance of popularity that a balancer learns from the recent past. It is a guess.
constexpr double kForeseen = 0.75;

/// How far the largest of the GPUs' sums lies above their mean, if experts are placed blindly.
double blind_excess(int slots, int ranks, double skew) {
  return skew * std::sqrt(2 * std::log(ranks) * ranks / slots);
}

/// The loads of all copies, the largest first, when each further copy goes to the expert that needs it most.
std::vector<double> loads_of_copies(int experts, int redundant, double skew) {
  const CappedLogNormal popularity(1, std::sqrt(std::log1p(skew * skew)));
  std::vector<std::pair<double, int>> heap;  // A copy's load, and the expert's copies.
  heap.reserve(experts);
  for (int expert = 0; expert < experts; ++expert)
    heap.emplace_back(popularity.at(normal_quantile((expert + 0.5) / experts)), 1);
  std::ranges::make_heap(heap);
  for (int copy = 0; copy < redundant; ++copy) {
    std::ranges::pop_heap(heap);
    auto& [load, copies] = heap.back();
    load = load * copies / (copies + 1);
    ++copies;
    std::ranges::push_heap(heap);
  }
  std::vector<double> loads;
  for (const auto& [load, copies] : heap) loads.insert(loads.end(), copies, load);
  std::ranges::sort(loads, std::greater());
  return loads;
}

/// Round by round, the GPU with the least load takes the largest copy that is left.
double packed_excess(const std::vector<double>& loads, int ranks) {
  std::vector<double> sums(ranks);
  for (std::size_t copy = 0; copy < loads.size(); ++copy) {
    if (copy % ranks == 0) std::ranges::sort(sums);
    sums[copy % ranks] += loads[copy];
  }
  return std::ranges::max(sums) * ranks / std::accumulate(sums.begin(), sums.end(), 0.0) - 1;
}

}  // namespace

double expert_imbalance(int experts, int redundant, int ranks, double skew) {
  if (redundant == 0) return 1 + blind_excess(experts, ranks, skew);
  return 1 +
         std::hypot(packed_excess(loads_of_copies(experts, redundant, skew * std::sqrt(kForeseen)), ranks),
                    blind_excess(experts + redundant, ranks, skew * std::sqrt(1 - kForeseen)));
}

}  // namespace rehearse
