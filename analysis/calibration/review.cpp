#include "analysis/calibration/review.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr const char* kBenchmarkRemedy = "check the GPU and the units, and give a log's NICs with --nic";

std::optional<double> value_in(const Profile& profile, const std::string& entry, std::string_view name) {
  const auto values = profile.find(entry);
  if (values == profile.end() || !values->second.contains(name)) return std::nullopt;
  return values->second.find(name)->second;
}

bool is_at(double value, double bound) { return std::abs(value / bound - 1) < 0.01; }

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

void review_constants(Calibration& calibration, const Profile& start, const Profile& by_benchmarks) {
  calibration.moves = {{"constant", "value", "bounds"}};
  for (auto& [entry, values] : calibration.profile) {
    for (const ConstantInfo& info : constants_of_group(entry.substr(0, entry.find('.')))) {
      const auto found = values.find(info.name);
      if (found == values.end() || value_in(start, entry, info.name) == found->second) continue;
      double& value = found->second;
      value = parse_number(fmt::format("{:.4g}", value)).value_or(value);
      const std::string name = fmt::format("{}.{}", entry, info.name);
      calibration.moves.push_back(
          {name, fmt::format("{:.3g}", value), fmt::format("{:g} to {:g}", info.low, info.high)});
      // A link that a benchmark finds so slow is another link.
      if (info.name == "efficiency" && is_at(value, info.low) && value_in(by_benchmarks, entry, info.name))
        throw InputError({}, fmt::format("{} would have to fall below {:g}, so there is no profile; {}", name,
                                         info.low, kBenchmarkRemedy));
      if (is_at(value, info.low) || is_at(value, info.high))
        calibration.warnings.push_back(
            fmt::format("{} stopped at its bound of {:.3g}. The measurements may include a fault, or a "
                        "setting may be missing or wrong.",
                        name, value));
    }
  }
}

}  // namespace rehearse
