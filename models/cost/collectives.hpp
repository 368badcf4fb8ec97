#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "models/cost/constants.hpp"
#include "models/cost/routing.hpp"

namespace rehearse {

enum class Collective : std::uint8_t { all_reduce, reduce_scatter, all_gather, all_to_all, broadcast, send };

inline const auto& names_of(Collective /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"all_reduce", "reduce_scatter", "all_gather", "all_to_all", "broadcast", "send"});
  return kNames;
}

/// The share of a link that is reached when nothing but the wire limits it.
inline constexpr double kWireEfficiency = 0.9;

/// What collectives put on the routes of a span: a latency, then bytes for each stream of the two legs.
/// The bytes include what the protocol wastes, so links keep their line rates.
struct Traffic {
  Seconds latency;
  Bytes scale_up;
  Bytes network;
  Bytes payload;  ///< `network` without any waste.

  Traffic& operator+=(const Traffic& other) {
    latency += other.latency;
    scale_up += other.scale_up;
    network += other.network;
    payload += other.payload;
    return *this;
  }
  friend Traffic operator*(const Traffic& traffic, double factor) {
    return {traffic.latency * factor, traffic.scale_up * factor, traffic.network * factor,
            traffic.payload * factor};
  }

  [[nodiscard]] bool empty() const {
    return latency == Seconds() && scale_up == Bytes() && network == Bytes();
  }

  /// The time if nothing contends.
  [[nodiscard]] Seconds alone(const Span& span) const;
};

/// One collective, by the fastest of NCCL's algorithms and protocols. As in nccl-tests, `size` is the larger
/// of a rank's two buffers.
Traffic traffic_of(Collective collective, Bytes size, const Span& span, const PoolConstants& links);

/// An all-to-all in which each rank sends `within` inside its domain and `across` out of it.
Traffic uneven_all_to_all(Bytes within, Bytes across, const Span& span, const PoolConstants& links);

/// DeepEP's traffic, in which each rank sends so many single tokens out of its domain. Where GPUs cannot
/// drive the NIC, as on EFA, a thread of the host posts each one.
Traffic through_proxy(Traffic traffic, double tokens, const Span& span, const PoolConstants& links);

/// As a site has it whose links are slower or faster than usual.
Traffic at_site(Traffic traffic, const Span& span, const SiteConstants& site);

/// The bytes that each rank sends.
Bytes bytes_sent(Collective collective, Bytes size, int ranks);

}  // namespace rehearse
