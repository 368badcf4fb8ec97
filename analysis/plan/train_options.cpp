#include "analysis/plan/train_options.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "models/reliability/faults.hpp"
#include "scenarios/document.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

/// None, the mean number of nodes that are under repair, and two margins above that.
std::set<int> usual_spares(const Reliability& settings, int nodes) {
  const double down = settings.repair.mean / mean_time_to_fault(settings, nodes);
  std::set<int> counts;
  for (const double count : {0.0, down, down + 2 * std::sqrt(down), down + 4 * std::sqrt(down) + 1})
    counts.insert(static_cast<int>(std::ceil(std::min<double>(count, nodes))));
  return counts;
}

void add_with_spares(const TrainOption& plain, const TrainSpace& space, std::vector<TrainOption>& options) {
  const Scenario scenario(plain.scenario);
  const Reliability& settings = scenario.reliability().value();
  const int nodes = scenario.cluster().nodes();
  const bool chooses = !space.spares.empty() ||
                       (settings.policy() != Recovery::replace && settings.spares == 0 && !settings.spot);
  std::set<int> counts(space.spares.begin(), space.spares.end());
  if (counts.empty()) counts = chooses ? usual_spares(settings, nodes) : std::set{settings.spares};
  for (const int spares : counts) {
    if (nodes + spares > plain.offer->pool.nodes) continue;
    TrainOption& option = options.emplace_back(plain);
    option.spares = spares;
    const Recovery policy = settings.policy() == Recovery::shrink
                                ? Recovery::shrink
                                : (spares > 0 ? Recovery::spares : Recovery::wait);
    if (chooses) apply_setting(option.scenario, fmt::format("reliability.spares={}", spares));
    if (chooses && !settings.has_own_recovery())
      apply_setting(option.scenario, fmt::format("reliability.recovery={}", name_of(policy)));
  }
}

void evaluate_all(const PlanContext& context, std::vector<TrainOption>& options) {
  context.simulator.for_each(options.size(), [&](std::size_t index) {
    if (!evaluate(context, options[index])) options[index].offer = nullptr;
  });
  std::erase_if(options, [](const TrainOption& option) { return option.offer == nullptr; });
}

/// Spares draw power too, so the job's own nodes get their share of the limit.
std::vector<TrainOption> capped_versions(const std::vector<TrainOption>& options, Watts limit) {
  std::vector<TrainOption> capped;
  for (TrainOption option : options) {
    if (option.peak <= limit) continue;
    const double own = 1.0 * option.gpus / (option.gpus + option.spares * option.offer->pool.gpus_per_node);
    option.scenario = with_settings(option.scenario, {fmt::format("cluster.facility.power_limit={} W",
                                                                  std::floor(limit.value() * own) - 1)});
    option.capped = true;
    try {
      static_cast<void>(Scenario(option.scenario));
      capped.push_back(std::move(option));
    } catch (const InputError&) {
      continue;  // Even the lowest clock draws too much.
    }
  }
  return capped;
}

using SizesByHardware = std::map<std::string, std::set<int>>;

void note_sizes(const SizesByHardware& left_out, const std::string& outcome, Notes& notes) {
  for (const auto& [hardware, sizes] : left_out)
    notes.push_back(fmt::format("On {} GPUs of {}, {}", fmt::join(sizes, " or "), hardware, outcome));
}

std::vector<TrainOption> laid_out_options(const PlanContext& context,
                                          const std::vector<HardwareOffer>& offers, const TrainSpace& space,
                                          Notes& notes) {
  std::vector<TrainOption> options;
  std::optional<InputError> refusal;
  bool any_valid = false;
  std::map<std::pair<std::string, int>, std::optional<Node>> layouts;  // Bought or rented, it is the same.
  SizesByHardware too_small;
  std::map<std::string, SizesByHardware> invalid;  // By the reason.
  SizesByHardware odd;
  const auto layout_on = [&](const HardwareOffer& offer, int gpus) -> std::optional<Node> {
    try {
      std::optional<Node> layout = context.laid_out(offer.cluster_in(context.scenario, gpus));
      if (!layout) too_small[offer.hardware].insert(gpus);
      any_valid = true;
      return layout;
    } catch (const InputError& error) {
      refusal = error;
      invalid[reason_of(error)][offer.hardware].insert(gpus);
      return std::nullopt;
    }
  };
  for (const HardwareOffer& offer : offers) {
    for (const int gpus : space.gpus) {
      if (!offer.can_have(gpus)) {
        if (gpus <= offer.pool.gpus()) odd[offer.hardware].insert(gpus);
        continue;
      }
      const auto [layout, is_new] = layouts.try_emplace({offer.hardware, gpus});
      if (is_new) layout->second = layout_on(offer, gpus);
      if (layout->second)
        add_with_spares({.offer = &offer, .gpus = gpus, .scenario = offer.cluster_in(*layout->second, gpus)},
                        space, options);
    }
  }
  if (!any_valid && refusal) throw InputError(*refusal);
  note_sizes(too_small, "no layout fits in memory.", notes);
  for (const auto& [reason, sizes] : invalid) note_sizes(sizes, "the job is refused: " + reason + ".", notes);
  note_sizes(odd, "nothing is tried, since they are not whole nodes.", notes);
  return options;
}

}  // namespace

std::string TrainOption::name() const {
  return fmt::format("{} x {}{}{}", readable(1.0 * gpus), offer->name,
                     spares > 0 ? fmt::format(" + {} spare node{}", spares, spares > 1 ? "s" : "") : "",
                     capped ? ", power-capped" : "");
}

// Cost follows time, so it is scaled from the one seed to the percentiles. A term that is not used up is
// still paid.
bool evaluate(const PlanContext& context, TrainOption& option) {
  const Result result = context.simulated(option.scenario);
  const Point point = point_of(result);
  if (!result.fits() || point.find("duration_high_s") == nullptr || point.find("duration_p50_s") == nullptr)
    return false;
  const double hourly = result["cost_usd"] / (Seconds(result["duration_s"]) / kHour);
  const double rent =
      option.offer->usd_per_gpu_hour * (option.gpus + option.spares * option.offer->pool.gpus_per_node);
  const auto cost_of = [&](Seconds time) {
    return hourly * (time / kHour) + rent * std::max(0.0, (option.offer->min_term - time) / kHour);
  };
  const Seconds median(result["duration_p50_s"]);
  const Seconds high(result["duration_high_s"]);
  option.time = option.offer->available + median;
  option.time_high = option.offer->available + high;
  option.cost = cost_of(median);
  option.cost_high = cost_of(high);
  option.peak =
      point.find("peak_power_kw") != nullptr ? result["peak_power_kw"] * kKilowatt : Watts(std::nan(""));
  option.goodput = result["mean_goodput"];
  option.notes = result.notes;
  option.error = main_error(result.errors);
  return true;
}

std::vector<TrainOption> train_options(const PlanContext& context, const std::vector<HardwareOffer>& offers,
                                       const TrainSpace& space, Notes& notes) {
  for (const HardwareOffer& offer : offers) {
    if (space.power_limit && !offer.pool.gpu.tdp)
      offer.written.refuse("its GPU has no tdp, which train.power_limit needs; add one, such as 700 W");
  }
  std::vector<TrainOption> options = laid_out_options(context, offers, space, notes);
  evaluate_all(context, options);
  std::vector<TrainOption> capped =
      space.power_limit ? capped_versions(options, *space.power_limit) : std::vector<TrainOption>();
  evaluate_all(context, capped);
  options.insert(options.end(), capped.begin(), capped.end());
  return options;
}

}  // namespace rehearse
