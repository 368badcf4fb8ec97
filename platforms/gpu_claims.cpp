#include "platforms/gpu_claims.hpp"

#include <fmt/format.h>

#include <iterator>
#include <tuple>

namespace rehearse {
namespace {

[[noreturn]] void refuse_shortage(const GpuClaim& claim, GpuRange within, int free, const GpusByKey& taken) {
  std::vector<std::string> others;
  for (const auto& [key, range] : taken) {
    if (range.overlaps(within)) others.push_back(fmt::format("{} has {}", key, range.shared_with(within)));
  }
  const std::optional<int> wanted = claim.request.gpus;
  refuse(claim.key + ".gpus",
         fmt::format(
             "{}, but of the {} GPUs of {}, {}, which leaves {}; {}",
             wanted ? fmt::format("got {}", *wanted) : "this role needs GPUs of its own", within.count,
             claim.request.pool ? fmt::format("pool '{}'", *claim.request.pool) : "the cluster",
             fmt::join(others, " and "), free,
             wanted ? "give the roles fewer gpus, or add nodes" : "give each role its gpus, or add nodes"));
}

/// The start of the first gap that is wide enough, or the end of the last.
std::optional<GpuRange> fit_in(std::vector<GpuRange> gaps, int count, bool from_end) {
  std::erase_if(gaps, [count](const GpuRange& gap) { return gap.count < count; });
  if (gaps.empty()) return std::nullopt;
  return GpuRange{from_end ? gaps.back().end() - count : gaps.front().first, count};
}

/// Room for a claim that names no pool, outside the pools that others want whole.
std::optional<GpuRange> room_elsewhere(const Cluster& cluster, const GpuClaim& claim,
                                       const std::vector<GpuClaim>& all, GpusByKey taken) {
  if (claim.request.pool || claim.request.first_gpu || !claim.request.gpus) return std::nullopt;
  for (const GpuClaim& other : all) {
    if (other.request.pool && !other.request.gpus)
      taken.try_emplace(other.key, GpuRanges{{select_gpus(cluster, other.request, other.key)}});
  }
  return fit_in(gaps_in({0, cluster.gpus()}, taken), *claim.request.gpus, claim.from_end);
}

GpuRange grant(const Cluster& cluster, const GpuClaim& claim, const GpusByKey& taken) {
  const GpuRange asked = select_gpus(cluster, claim.request, claim.key);
  if (claim.request.first_gpu) return asked;
  const GpuRange within = select_gpus(cluster, {.pool = claim.request.pool}, claim.key);
  std::vector<GpuRange> gaps = gaps_in(within, taken);
  const int widest = gaps.empty() ? 0 : std::ranges::max(gaps, {}, &GpuRange::count).count;
  const int count = claim.request.gpus.value_or(std::max(1, widest));
  if (count > widest) refuse_shortage(claim, within, widest, taken);
  return fit_in(std::move(gaps), count, claim.from_end).value();
}

}  // namespace

std::vector<GpuRange> gaps_in(GpuRange within, const GpusByKey& taken) {
  std::vector<GpuRange> ranges{{within.end(), 0}};
  for (const auto& [key, range] : taken) {
    std::ranges::copy_if(range.parts, std::back_inserter(ranges),
                         [=](GpuRange part) { return part.overlaps(within); });
  }
  std::ranges::sort(ranges, {}, &GpuRange::first);
  std::vector<GpuRange> gaps;
  int next = within.first;
  for (const GpuRange& range : ranges) {
    if (range.first > next) gaps.push_back({next, range.first - next});
    next = std::max(next, range.end());
  }
  return gaps;
}

GpusByKey grant_claims(const Cluster& cluster, std::vector<GpuClaim> claims, GpusByKey taken) {
  // The most particular claims choose first.
  std::ranges::stable_sort(claims, {}, [](const GpuClaim& claim) {
    return std::tuple(!claim.request.first_gpu, !claim.request.gpus, !claim.request.pool);
  });
  for (const GpuClaim& claim : claims) {
    const std::optional<GpuRange> elsewhere = room_elsewhere(cluster, claim, claims, taken);
    const GpuRanges granted{{elsewhere ? *elsewhere : grant(cluster, claim, taken)}};
    if (!taken.try_emplace(claim.key, granted).second)
      refuse(claim.key + ".name", "two kinds of replica have this name; give each its own");
  }
  return taken;
}

}  // namespace rehearse
