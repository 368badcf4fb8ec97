#include "models/reliability/faults.hpp"

#include <boost/random/exponential_distribution.hpp>
#include <boost/random/gamma_distribution.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "sim/distributions.hpp"

namespace rehearse {
namespace {

Seconds mean_gap(double per_1000_days) { return 1000 * kDay / per_1000_days; }

double exponential(RandomStream& random) { return boost::random::exponential_distribution<>()(random); }

double weibull(RandomStream& random, double shape) {
  return shape == 1 ? exponential(random) : std::pow(exponential(random), 1 / shape);
}

/// Nodes are not new when the run starts: it falls at a random point of a gap, more likely of a long one.
double rest_of_weibull(RandomStream& random, double shape) {
  if (shape == 1) return exponential(random);
  const double gap = std::pow(boost::random::gamma_distribution<>(1 + 1 / shape)(random), 1 / shape);
  return gap * standard_uniform(random);
}

}  // namespace

Seconds trace_offset(Seconds period, int seed, std::string_view purpose, int copy) {
  RandomStream random(seed, purpose, {copy});
  return seed == 1 && copy == 0 ? Seconds() : period * standard_uniform(random);
}

FaultStream::FaultStream(const Reliability& settings, int nodes, int seed)
    : settings_(settings), nodes_(nodes) {
  const bool draws = !settings.only_listed;
  if (draws && settings.failures_per_1000_node_days > 0) add_law(seed);
  for (int node = 0; draws && settings.racks && node < nodes; node += settings.racks->nodes) {
    advance(
        sources_.emplace_back(Source{Kind::rack,
                                     {.node = node, .nodes = std::min(settings.racks->nodes, nodes - node)},
                                     RandomStream(seed, "rack faults", {node})}));
  }
  if (draws && settings.trace) add_trace(seed);
  for (const Fault& fault : settings.faults)
    sources_.push_back({Kind::listed, fault, RandomStream(seed, "listed faults", {fault.node})});
  for (int source = 0; source < std::ssize(sources_); ++source)
    due_.emplace_back(sources_[source].next.at, source);
  std::ranges::make_heap(due_, std::greater());
}

void FaultStream::add_law(int seed) {
  const double shape = settings_.weibull_shape;
  node_scale_ = mean_gap(settings_.failures_per_1000_node_days) / std::tgamma(1 + 1 / shape);
  const RandomStream all(seed, "node faults");
  sources_.reserve(nodes_);
  for (int node = 0; node < nodes_; ++node) {
    Source& source = sources_.emplace_back(Source{Kind::node, {.node = node}, all.of(node)});
    source.next.at = node_scale_ * rest_of_weibull(source.random, shape);
  }
}

// A job larger than the traced fleet is several copies of it, each at another point of the trace. A trace
// lists only nodes that failed, so which of its nodes the job gets is drawn.
void FaultStream::add_trace(int seed) {
  const FaultTrace& trace = *settings_.trace;
  const std::vector<std::vector<Fault>>& recorded = trace.recorded->by_node;
  std::vector<std::size_t> fleet(trace.fleet());
  for (int first = 0, copy = 0; first < nodes_; first += trace.fleet(), ++copy) {
    RandomStream random(seed, "traced nodes", {copy});
    const Seconds offset = trace_offset(trace.period(), seed, "fault trace", copy);
    std::iota(fleet.begin(), fleet.end(), 0);
    for (int place = 0; place < std::min(trace.fleet(), nodes_ - first); ++place) {
      std::swap(fleet[place], fleet[place + uniform_index(random, fleet.size() - place)]);
      if (fleet[place] >= recorded.size()) continue;
      const std::vector<Fault>& own = recorded[fleet[place]];
      const auto passed =
          static_cast<std::size_t>(std::ranges::lower_bound(own, offset, {}, &Fault::at) - own.begin());
      advance(sources_.emplace_back(
          Source{Kind::trace, {.node = first + place}, random.of(place), &own, passed, Seconds() - offset}));
    }
  }
}

void FaultStream::advance(Source& source) const {
  Seconds& at = source.next.at;
  switch (source.kind) {
    case Kind::node:
      at += node_scale_ * weibull(source.random, settings_.weibull_shape);
      return;
    case Kind::rack:
      at += mean_gap(settings_.racks->failures_per_1000_rack_days) * exponential(source.random);
      return;
    case Kind::listed:
      at = kNever;
      return;
    case Kind::trace:
      if (source.position == source.recorded->size()) {
        source.position = 0;
        source.shift += settings_.trace->period();
      }
      const Fault& recorded = (*source.recorded)[source.position++];
      at = recorded.at + source.shift;
      source.next.repair = recorded.repair;
  }
}

Fault FaultStream::take() {
  std::ranges::pop_heap(due_, std::greater());
  Source& source = sources_[due_.back().second];
  Fault fault = source.next;
  if (const auto [mean, sigma] = settings_.repair; !fault.repair) {
    RandomStream random = source.random.of(0);  // So that the law of repairs does not move the faults.
    fault.repair = sigma > 0 ? mean * std::exp(sigma * standard_normal(random) - sigma * sigma / 2) : mean;
  }
  advance(source);
  due_.back().first = source.next.at;
  std::ranges::push_heap(due_, std::greater());
  return fault;
}

Seconds mean_time_to_fault(const Reliability& settings, int nodes) {
  double per_1000_days = settings.failures_per_1000_node_days * nodes;
  if (const auto& racks = settings.racks)
    per_1000_days += racks->failures_per_1000_rack_days * std::ceil(1.0 * nodes / racks->nodes);
  if (const auto& trace = settings.trace)
    per_1000_days += 1000 * kDay / trace->period() * trace->recorded->count * nodes / trace->fleet();
  return per_1000_days > 0 ? mean_gap(per_1000_days) : kNever;
}

}  // namespace rehearse
