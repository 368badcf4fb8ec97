#include "analysis/calibration/benchmark_fit.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "analysis/statistics.hpp"
#include "models/inference/steady_state.hpp"

namespace rehearse {
namespace {

/// Predicts calls on a series' system, under constants that can be nudged.
class System {
 public:
  System(const BenchmarkSeries& series, const Profile& profile) : cluster_{.pools = {series.pool}} {
    constants = resolve_constants(profile, cluster_, {});
    if (std::holds_alternative<CollectiveCall>(series.points.front().call)) span_ = span_of(series);
    if (const auto* call = std::get_if<DecodeCall>(&series.points.front().call)) {
      add_engine(profile, call->serving.engine, constants);
      site_ = site_of(Topology(cluster_), call->serving, {0, cluster_.gpus()});
    }
  }

  [[nodiscard]] Seconds time_of(const Timed& point) const {
    const PoolConstants& own = constants.pools.front();
    if (const auto* call = std::get_if<DecodeCall>(&point.call)) return time_between_tokens(*call);

    if (const auto* call = std::get_if<CollectiveCall>(&point.call))
      return traffic_of(call->collective, call->size, span_, own).alone(span_);
    const Kernels kernels(cluster_.pools.front().gpu, own.gpu, Kernels::Load::burst);
    if (const auto* gemm = std::get_if<Gemm>(&point.call)) return kernels.gemm(*gemm);
    const auto& [phase, shape] = std::get<AttentionCall>(point.call);
    if (phase == AttentionCall::Phase::decode) return kernels.attention_decode(shape);
    return phase == AttentionCall::Phase::prefill ? kernels.attention_forward(shape)
                                                  : kernels.attention_backward(shape);
  }

  /// Those that set the latency of its collectives.
  [[nodiscard]] const Resolved<LinkConstants>& outermost_link() const {
    return span_.domains > 1 ? constants.pools.front().network : constants.pools.front().scale_up;
  }

  /// That with which the network alone would take so long. Empty if the call is not bound by bandwidth across
  /// it.
  [[nodiscard]] std::optional<double> efficiency_of_network(const Timed& point) const {
    const auto& [collective, size] = std::get<CollectiveCall>(point.call);
    const Traffic traffic = traffic_of(collective, size, span_, constants.pools.front());
    const Seconds network = traffic.network / span_.network_rate;
    if (span_.domains == 1 || network < traffic.latency) return std::nullopt;
    return outermost_link().efficiency * (network / (point.time - traffic.latency));
  }

  Constants constants;

 private:
  [[nodiscard]] Seconds time_between_tokens(const DecodeCall& call) const {
    IterationCosts costs(call.model, call.serving, cluster_, site_, constants);
    return time_per_token(costs, call.batch, {call.prompt_tokens, call.output_tokens}, true);
  }

  Cluster cluster_;
  Span span_;
  ServingSite site_;
};

using Family = std::vector<BenchmarkSeries>;

/// Training sends megabytes, so the many small sizes of a sweep must not decide the fit.
double noise_of(const Timed& point) {
  if (std::holds_alternative<DecodeCall>(point.call)) return 0.1;
  const auto* call = std::get_if<CollectiveCall>(&point.call);
  return call != nullptr && call->size < Bytes(1e6) ? 0.15 : 0.05;
}

/// An all-reduce may owe its speed to trees or to switches, so it does not show a link beyond the usual.
double most_efficiency(const Family& family) {
  const auto is_all_reduce = [](const BenchmarkSeries& series) {
    const auto* call = std::get_if<CollectiveCall>(&series.points.front().call);
    return call != nullptr && call->collective == Collective::all_reduce;
  };
  return std::ranges::all_of(family, is_all_reduce) ? kWireEfficiency : 1;
}

std::string largest_source(const Family& family) {
  std::map<std::string, std::size_t> points;
  for (const BenchmarkSeries& series : family) points[series.source] += series.points.size();
  return std::ranges::max_element(points, {}, [](const auto& source) { return source.second; })->first;
}

/// Whether a call only borrows the constant from another kind of kernel, which it should not speak for.
bool is_borrowed(const Timed& point, const Sensitivity& constant) {
  if (const auto* gemm = std::get_if<Gemm>(&point.call))
    return gemm->precision == Precision::fp8 && !constant.name.starts_with("fp8_");
  const auto* call = std::get_if<AttentionCall>(&point.call);
  return call != nullptr && call->phase == AttentionCall::Phase::decode &&
         !constant.name.starts_with("decode_");
}

/// A source may be slower or faster as a whole than the largest. So only that one can show that a GPU differs
/// from the one that it is `like`.
void allow_for_source(Observation& observation) {
  constexpr std::size_t kWithLike = 4;  // Generic, its architecture, that other GPU, and itself.
  for (Sensitivity& constant : observation.sensitivities) {
    if (constant.lineage.front() == "gpus.generic" && constant.lineage.size() == kWithLike)
      constant.lineage.pop_back();
  }
  observation.sensitivities.push_back({{"sites.generic"}, "kernel_time", 1});
}

std::vector<Observation> observe(const Family& family, const Profile& profile, Evidence evidence,
                                 Reach reach) {
  const std::string reference = largest_source(family);
  std::vector<Observation> observations;
  for (const BenchmarkSeries& series : family) {
    System system(series, profile);
    for (const Timed& point : series.points) {
      const auto predict = [&] { return system.time_of(point).value(); };
      Observation& observation = observations.emplace_back(
          Observation{.group = series.name,
                      .residual = std::log(system.time_of(point) / point.time),
                      .noise = noise_of(point),
                      .sensitivities = sensitivities(system.constants, evidence, predict)});
      if (reach == Reach::own_entries) continue;
      observation.sites = {series.source};
      std::erase_if(observation.sensitivities,
                    [&](const Sensitivity& each) { return is_borrowed(point, each); });
      if (series.source != reference) allow_for_source(observation);
    }
  }
  return observations;
}

Profile fit_from(const Family& family, const Profile& start, Reach reach) {
  // With the most independent points that a series is worth.
  static const std::map<std::string, std::pair<Evidence, double>> kinds{
      {"gemm", {Evidence::kernels, 200}},
      {"attention", {Evidence::kernels, 200}},
      {"collectives", {Evidence::collectives, 30}},
      {"decode", {Evidence::inference, 3}}};
  const Evidence evidence = kinds.at(family.front().kind).first;
  const FitRules rules{.start = start,
                       .reach = reach,
                       .group_weight = kinds.at(family.front().kind).second,
                       .most_efficiency = most_efficiency(family),
                       .least_effect = 0.01,
                       .of_benchmarks = true};
  return fit(rules,
             [&](const Profile& changes) {
               return observe(family, overlaid(start, changes), evidence, reach);
             })
      .changes;
}

double mean_error(const Family& family, const Profile& profile) {
  return mean_of(family, [&profile](const BenchmarkSeries& series) {
    const System system(series, profile);
    return mean_of(series.points, [&system](const Timed& point) {
      return std::abs(system.time_of(point) / point.time - 1);
    });
  });
}

/// Latencies for both protocols of each link whose small collectives take far longer than predicted.
Profile measured_latencies(const Family& family, const Profile& start) {
  constexpr Bytes kSmall{1e5};
  Profile latencies;
  for (const BenchmarkSeries& series : family) {
    const Timed& first = series.points.front();
    const auto* call = std::get_if<CollectiveCall>(&first.call);
    if (call == nullptr || call->size > kSmall) continue;
    const System system(series, start);
    if (first.time < 2 * system.time_of(first)) continue;
    const Resolved<LinkConstants>& link = system.outermost_link();
    const double base_us = link.small_base_us + (first.time - system.time_of(first)) / kMicrosecond;
    latencies[link.lineage.back()] = {{"small_base_us", base_us},
                                      {"base_us", std::max(base_us, link.base_us)}};
  }
  return latencies;
}

/// Efficiencies for the networks of logs that are far slower than predicted. A collective takes the time of
/// its slower link, so a fit from the usual start would blame NVLink if that is the slower there.
Profile slow_networks(const Family& family, const Profile& start) {
  Profile efficiencies;
  for (const BenchmarkSeries& series : family) {
    if (!series.from_log) continue;
    const System system(series, start);
    const Timed& last = series.points.back();
    const std::optional<double> efficiency = system.efficiency_of_network(last);
    if (efficiency && last.time > 1.5 * system.time_of(last))
      efficiencies[system.outermost_link().lineage.back()] = {{"efficiency", *efficiency}};
  }
  return efficiencies;
}

// A collective takes the faster of two protocols, so a fit that raises the latency of one only meets the
// other's. A second start, with both raised, gets past that.
Profile fit_family(const Family& family, const Profile& given, Reach reach) {
  const Profile networks = slow_networks(family, given);
  const Profile start = overlaid(given, networks);
  Profile near = overlaid(networks, fit_from(family, start, reach));
  const Profile latencies = reach == Reach::own_entries ? measured_latencies(family, start) : Profile();
  if (latencies.empty()) return near;
  const Profile far =
      overlaid(overlaid(networks, latencies), fit_from(family, overlaid(start, latencies), reach));
  return mean_error(family, overlaid(start, far)) < mean_error(family, overlaid(start, near)) ? far : near;
}

/// Every second point of each series; a series of one point is in both halves.
Family half_of(Family family, std::size_t parity) {
  for (BenchmarkSeries& series : family) {
    std::vector<Timed> kept;
    for (std::size_t index = parity; index < series.points.size(); index += 2)
      kept.push_back(series.points[index]);
    if (!kept.empty()) series.points = std::move(kept);
  }
  return family;
}

/// Of the series that logs gave.
void name_worst_log(const Family& family, const Profile& profile, BenchmarkErrors& errors) {
  for (const BenchmarkSeries& series : family) {
    const double error = series.from_log ? mean_error({series}, profile) : 0;
    if (error <= errors.worst_log_error) continue;
    errors.worst_log = series.name;
    errors.worst_log_error = error;
  }
}

BenchmarkErrors cross_validate(const Family& family, const Profile& start, Reach reach) {
  BenchmarkErrors errors{.kind = family.front().kind, .before = mean_error(family, start)};
  for (const BenchmarkSeries& series : family) errors.points += static_cast<int>(series.points.size());
  for (const std::size_t parity : {0, 1}) {
    errors.after += mean_error(half_of(family, 1 - parity),
                               overlaid(start, fit_family(half_of(family, parity), start, reach))) /
                    2;
  }
  return errors;
}

}  // namespace

// The kinds share no constant, so each is fitted alone. Decoding is made of the others, and comes last.
BenchmarkFit fit_benchmarks(const std::vector<BenchmarkSeries>& all, const Profile& start, Reach reach) {
  std::map<std::pair<bool, std::string>, Family> families;
  for (const BenchmarkSeries& series : all)
    families[{series.kind == "decode", series.kind}].push_back(series);
  BenchmarkFit result;
  for (const auto& [kind, family] : families) {
    const Profile so_far = overlaid(start, result.changes);
    BenchmarkErrors& errors = result.errors.emplace_back(cross_validate(family, so_far, reach));
    // A fit that does not help the points which it leaves out has only learned their noise.
    errors.improved = errors.after < errors.before;
    if (errors.improved) result.changes = overlaid(result.changes, fit_family(family, so_far, reach));
    errors.after = std::min(errors.after, errors.before);
    name_worst_log(family, overlaid(start, result.changes), errors);
  }
  return result;
}

}  // namespace rehearse
