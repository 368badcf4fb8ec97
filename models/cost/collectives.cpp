#include "models/cost/collectives.hpp"

#include <algorithm>
#include <cmath>

namespace rehearse {
namespace {

/// An algorithm's steps on the critical path, and its payload for each stream.
struct Algorithm {
  double scale_up_hops = 0;
  double network_hops = 0;
  Bytes scale_up;
  Bytes network;
  double scale_up_gain = 1;
  double network_gain = 1;
  double laps = 1;  // Times that it covers the span's distance.
};

struct Protocol {
  double efficiency;
  Seconds base;
  Seconds hop;
};

/// `gain` is the pattern's speed relative to rings. Whatever a profile says, nothing beats the line rate.
/// What holds back a link of the measured rate is not its wire, so a link that falls short of that loses
/// less.
Protocol protocol_of(const LinkConstants& link, bool small, double gain, double shortfall = 1) {
  const double large = std::max(link.efficiency, std::min(kWireEfficiency, link.efficiency * shortfall));
  const double efficiency = std::min(1.0, large * gain * (small ? link.small_efficiency : 1));
  return {efficiency, (small ? link.small_base_us : link.base_us) * kMicrosecond,
          (small ? link.small_hop_us : link.hop_us) * kMicrosecond};
}

Traffic faster(const Traffic& a, const Traffic& b, const Span& span) {
  return a.alone(span) <= b.alone(span) ? a : b;
}

Traffic by_best_protocol(const Algorithm& algorithm, const Span& span, const PoolConstants& links) {
  const auto by_protocol = [&](bool small) {
    const Protocol near =
        protocol_of(links.scale_up, small, algorithm.scale_up_gain, links.scale_up_shortfall);
    const Protocol far = protocol_of(links.of(span.transport), small, algorithm.network_gain);
    const Seconds base = span.domains > 1 ? far.base : near.base;
    const double doublings = std::log2(std::clamp(0.5 * span.ranks / span.domains, 1.0, 4.0));
    const double share = span.mesh_share * std::pow(links.scale_up.crowding, doublings);
    return Traffic{base + algorithm.scale_up_hops * near.hop + algorithm.network_hops * far.hop +
                       algorithm.laps * span.distance,
                   algorithm.scale_up / (near.efficiency * share), algorithm.network / far.efficiency,
                   algorithm.network};
  };
  return faster(by_protocol(false), by_protocol(true), span);
}

Algorithm ring(Bytes per_rank, double laps, const Span& span) {
  const Bytes per_stream = per_rank / span.rings;
  return {laps * (span.ranks - span.domains), laps * (span.domains - 1), per_stream, per_stream, 1, 1, laps};
}

/// Reduces within each domain, then up and down a tree of domains.
Algorithm tree_all_reduce(Bytes size, const Span& span, const PoolConstants& links) {
  const int members = (span.ranks + span.domains - 1) / span.domains;
  const Bytes share = size / span.rings;
  return {.scale_up_hops = 2.0 * (members - 1),
          .network_hops = 2 * std::log2(span.domains),
          .scale_up = bytes_sent(Collective::all_reduce, share, members),
          .network = bytes_sent(Collective::all_reduce, share, span.domains),
          .scale_up_gain = members > 2 ? links.scale_up.all_reduce_gain : 1,  // A switch cannot help a pair.
          .network_gain = links.of(span.transport).all_reduce_gain,
          .laps = 2};
}

Traffic direct(Bytes within, Bytes across, double peers, const Span& span, const PoolConstants& links) {
  const double hops = std::log2(1 + peers);
  return by_best_protocol({span.domains > 1 ? 0 : hops, span.domains > 1 ? hops : 0, within, across,
                           links.scale_up.all_to_all_gain, links.of(span.transport).all_to_all_gain},
                          span, links);
}

}  // namespace

Seconds Traffic::alone(const Span& span) const {
  return latency + std::max(scale_up / span.scale_up_rate, network / span.network_rate);
}

Traffic uneven_all_to_all(Bytes within, Bytes across, const Span& span, const PoolConstants& links) {
  return direct(within, across, span.ranks - 1, span, links);
}

// The proxy works beside the wire, so only what it takes longer counts.
Traffic through_proxy(Traffic traffic, double tokens, const Span& span, const PoolConstants& links) {
  const Seconds proxy = tokens * links.of(span.transport).proxy_us * kMicrosecond;
  traffic.latency += std::max(Seconds(), proxy - (traffic.alone(span) - traffic.latency));
  return traffic;
}

Traffic at_site(Traffic traffic, const Span& span, const SiteConstants& site) {
  const Seconds of_links = traffic.latency - std::min(traffic.latency, span.distance);
  traffic.latency +=
      of_links * (site.latency_time * (span.domains > 1 ? site.network_time : site.scale_up_time) - 1);
  traffic.scale_up *= site.scale_up_time;
  traffic.network *= site.network_time;
  return traffic;
}

Traffic traffic_of(Collective collective, Bytes size, const Span& span, const PoolConstants& links) {
  if (span.ranks == 1) return {};
  const Bytes sent = bytes_sent(collective, size, span.ranks);
  if (collective == Collective::send) return direct(size, size, 1, span, links);
  if (collective == Collective::all_to_all) {
    const Bytes across = size * (1 - 1.0 / span.domains);
    return uneven_all_to_all(std::max(sent - across, Bytes()), across, span, links);
  }
  if (collective != Collective::all_reduce) return by_best_protocol(ring(sent, 1, span), span, links);
  return faster(by_best_protocol(ring(sent, 2, span), span, links),
                by_best_protocol(tree_all_reduce(size, span, links), span, links), span);
}

Bytes bytes_sent(Collective collective, Bytes size, int ranks) {
  if (collective == Collective::send || collective == Collective::broadcast) return size;
  return size * (collective == Collective::all_reduce ? 2 : 1) * (ranks - 1) / ranks;
}

}  // namespace rehearse
