#include "analysis/plan/length_mix.hpp"

#include <cmath>
#include <numeric>

#include "models/serving/arrival_times.hpp"
#include "models/serving/calls.hpp"

namespace rehearse {
namespace {

using LengthPair = std::array<int, 2>;

std::vector<LengthPair> sample_lengths(const ServingJob& job) {
  constexpr double kSampled = 4000;
  const ServingRecipe& recipe = job.recipe;
  double all = 0;
  for (const RequestClass& each : recipe.requests) {
    if (each.agent || each.conversation || !each.stages.empty() || each.targets || each.shared_prefix ||
        !rate_of(each, 1))
      return {};
    all += sessions_of(each, recipe.load_factor);
  }
  std::vector<LengthPair> sample;
  for (int index = 0; index < std::ssize(recipe.requests); ++index) {
    const Calls calls(recipe, index, job.seed);
    const auto sessions = static_cast<int>(sessions_of(recipe.requests[index], recipe.load_factor));
    for (int session = 0; session < sessions; session += static_cast<int>(std::ceil(all / kSampled))) {
      const Call call = calls.first(session);
      sample.push_back({call.prompt, call.output});
    }
  }
  return sample;
}

/// Cuts at these quantiles of one length. Equal lengths stay together, and the last part has no limit.
std::vector<std::pair<std::optional<int>, std::vector<LengthPair>>> cut_at(
    std::vector<LengthPair> sample, std::size_t length, std::initializer_list<double> shares) {
  const auto length_of = [length](const LengthPair& each) { return each.at(length); };
  std::ranges::sort(sample, {}, length_of);
  std::vector<std::pair<std::optional<int>, std::vector<LengthPair>>> parts;
  auto start = sample.begin();
  for (const double share : shares) {
    const int limit =
        length_of(sample[static_cast<std::size_t>(share * static_cast<double>(sample.size() - 1))]);
    const auto end = std::ranges::upper_bound(sample, limit, {}, length_of);
    if (end > start) parts.emplace_back(limit, std::vector(std::exchange(start, end), end));
  }
  parts.back().first.reset();
  return parts;
}

/// Gives each slice to the kind that loses least by it, beginning with those that would lose most elsewhere.
std::optional<LengthMix> fill(const std::vector<std::vector<double>>& loads,
                              const std::vector<double>& prices, const std::vector<int>& replicas) {
  std::vector<std::tuple<double, std::size_t, std::size_t>>
      pairs;  // What it costs over the bucket's next best.
  for (std::size_t bucket = 0; bucket < loads.size(); ++bucket) {
    for (std::size_t kind = 0; kind < prices.size(); ++kind) {
      double next_best = HUGE_VAL;
      for (std::size_t other = 0; other < prices.size(); ++other) {
        if (other != kind && replicas[other] > 0)
          next_best = std::min(next_best, loads[bucket][other] * prices[other]);
      }
      if (std::isfinite(loads[bucket][kind]))
        pairs.emplace_back(loads[bucket][kind] * prices[kind] / next_best, bucket, kind);
    }
  }
  std::ranges::sort(pairs);
  LengthMix mix{replicas, std::vector(loads.size(), std::vector<int>(prices.size()))};
  std::vector<double> room(replicas.begin(), replicas.end());
  std::vector<int> left(loads.size(), kSlicesOfABucket);
  for (const auto& [cost, bucket, kind] : pairs) {
    const double slice = loads[bucket][kind] / kSlicesOfABucket;
    const int slices = mix.slices[bucket][kind] =
        static_cast<int>(std::min<double>(left[bucket], room[kind] / slice));
    left[bucket] -= slices;
    room[kind] -= slices * slice;
  }
  return std::ranges::max(left) == 0 ? std::optional(mix) : std::nullopt;
}

}  // namespace

std::vector<LengthBucket> length_buckets(const ServingJob& job) {
  const std::vector<LengthPair> sample = sample_lengths(job);
  std::vector<LengthBucket> buckets;
  if (sample.empty()) return buckets;
  for (const auto& [prompt, alike] : cut_at(sample, 0, {0.4, 0.7, 0.9, 1})) {
    for (const auto& [output, members] : cut_at(alike, 1, {0.6, 1})) {
      const auto count = static_cast<double>(members.size());
      LengthBucket& bucket =
          buckets.emplace_back(LengthBucket{prompt, output, count / static_cast<double>(sample.size())});
      for (const std::size_t length : {0, 1}) {
        double squares = 0;
        for (const LengthPair& each : members) {
          bucket.means.at(length) += each.at(length) / count;
          squares += std::pow(each.at(length), 2) / count;
        }
        bucket.spreads.at(length) =
            std::sqrt(std::max(0.0, squares / std::pow(bucket.means.at(length), 2) - 1));
      }
    }
  }
  return buckets;
}

// It starts with each bucket on its cheapest kind, or else with all that there is. Then it drops a replica,
// or trades one for cheaper ones, for as long as the rest can take the load.
std::optional<LengthMix> cheapest_mix(const std::vector<std::vector<double>>& loads,
                                      const std::vector<double>& prices, const std::vector<int>& most) {
  std::vector<double> needed(prices.size());
  for (const std::vector<double>& bucket : loads) {
    std::vector<double> costs(prices.size());
    std::ranges::transform(bucket, prices, costs.begin(), std::multiplies());
    const auto kind = std::ranges::min_element(costs) - costs.begin();
    needed[kind] += bucket[kind];
  }
  std::vector<int> replicas(prices.size());
  std::ranges::transform(needed, most, replicas.begin(), [](double load, int limit) {
    return static_cast<int>(std::min<double>(limit, std::ceil(load)));
  });
  std::optional<LengthMix> best = fill(loads, prices, replicas);
  if (!best) best = fill(loads, prices, most);
  const auto price_of = [&prices](const std::vector<int>& counts) {
    return std::inner_product(counts.begin(), counts.end(), prices.begin(), 0.0);
  };
  for (std::vector<int> before; best && before != best->replicas;) {
    before = best->replicas;
    for (std::size_t dropped = 0; dropped < prices.size(); ++dropped) {
      for (std::size_t added = 0; added < prices.size() && before[dropped] > 0; ++added) {
        replicas = before;
        for (--replicas[dropped];
             replicas[added] <= most[added] && price_of(replicas) < price_of(best->replicas);
             ++replicas[added]) {
          if (std::optional<LengthMix> mix = fill(loads, prices, replicas)) best = std::move(mix);
        }
      }
    }
  }
  return best;
}

}  // namespace rehearse
