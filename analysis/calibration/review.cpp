#include "analysis/calibration/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr const char* kBenchmarkRemedy = "check the GPU and the units, and give a log's NICs with --nic";

std::optional<double> value_in(const Profile& profile, const std::string& entry, std::string_view name) {
  const auto values = profile.find(entry);
  if (values == profile.end() || !values->second.contains(name)) return std::nullopt;
  return values->second.find(name)->second;
}

/// Nothing runs faster than its datasheet says, and a link that a benchmark finds far slower is another link.
bool is_impossible(const ConstantInfo& info, double value, bool by_benchmark) {
  constexpr auto kSharesOfPeaks =
      std::to_array<std::string_view>({"efficiency", "gemm_flops", "gemm_memory", "attention_flops",
                                       "decode_flops", "decode_memory", "sustained"});
  if (value < info.low) return by_benchmark && info.name == "efficiency";
  return std::ranges::count(kSharesOfPeaks, info.name) > 0;
}

}  // namespace

void check_benchmark_errors(const std::vector<BenchmarkErrors>& all) {
  for (const BenchmarkErrors& errors : all) {
    const bool by_log = errors.worst_log_error >= kMostErrorAfterFit;
    if (errors.after < kMostErrorAfterFit && !by_log) continue;
    throw InputError(
        {}, fmt::format("the fit is still {:.0f}% off for {}, so there is no profile; {}",
                        100 * (by_log ? errors.worst_log_error : errors.after),
                        by_log ? errors.worst_log : "the " + errors.kind + " benchmarks", kBenchmarkRemedy));
  }
}

void review_constants(Calibration& calibration, const Profile& given, const Profile& by_benchmarks) {
  calibration.moves = {{"constant", "value", "plausible"}};
  for (auto& [entry, values] : calibration.profile) {
    for (const ConstantInfo& info : constants_of_group(entry.substr(0, entry.find('.')))) {
      const auto found = values.find(info.name);
      if (found == values.end()) continue;
      double& value = found->second;
      const bool moved = value_in(given, entry, info.name) != value;
      value = parse_number(fmt::format("{:.4g}", value)).value_or(value);
      const std::string name = fmt::format("{}.{}", entry, info.name);
      const std::string range = fmt::format("{:g} to {:g}", info.low, info.high);
      calibration.moves.push_back({name, fmt::format("{:.3g}", value), range});
      if (!moved || (value >= 0.97 * info.low && value <= 1.03 * info.high)) continue;
      const bool by_benchmark = value_in(by_benchmarks, entry, info.name).has_value();
      if (is_impossible(info, value, by_benchmark))
        throw InputError(
            {}, fmt::format(
                    "{} had to move to {:.3g}, outside its physical range of {}, so there is no profile; {}",
                    name, value, range,
                    by_benchmark ? kBenchmarkRemedy : "check the runs' GPUs, settings and units"));
      calibration.warnings.push_back(
          fmt::format("{} had to move to {:.3g}, outside its plausible range of {}. The "
                      "measurements may include a fault, or a setting may be missing or wrong.",
                      name, value, range));
    }
  }
}

}  // namespace rehearse
