#pragma once

#include "platforms/cluster.hpp"
#include "sim/values/keys.hpp"

namespace rehearse {

/// Of bought GPUs, the hours that a plan counts: those that it uses, each with its share of the idle ones, or
/// all.
enum class PaidHours : std::uint8_t { used, all };

struct PlanContext;

/// Hardware at one price. An offer that can be rented or bought gives two of these.
struct HardwareOffer {
  std::string name;
  std::string hardware;  ///< The offer's own name.
  Pool pool;             ///< With all the nodes that can be had.
  Node written;          ///< The keys of the pool.
  std::optional<Node> fabric;
  Seconds available;
  Seconds min_term;
  double usd_per_gpu_hour = 0;
  std::optional<double> usd_per_gpu;  ///< If it is bought.
  std::optional<double>
      break_even;  ///< The busy share of its life above which buying is cheaper than renting.
  double speed = 1;
  double busy_share = 1;  ///< The part of all hours that bears `usd_per_gpu_hour`.

  /// So many GPUs: a part of one node, or whole nodes.
  [[nodiscard]] Node pool_of(int gpus, const std::string& pool_name) const;
  [[nodiscard]] bool can_have(int gpus) const {
    return gpus <= pool.gpus() && (gpus <= pool.gpus_per_node || gpus % pool.gpus_per_node == 0);
  }

  /// The scenario with just so many of these GPUs.
  [[nodiscard]] Node cluster_in(Node scenario, int gpus) const;
};

std::vector<KeyInfo> offer_keys();

/// Notes placeholders and assumptions, and the keys among `unused` that an offer has.
std::vector<HardwareOffer> read_offers(const PlanContext& context, const std::vector<std::string>& unused,
                                       Notes& notes, PaidHours hours = PaidHours::used);

/// Gives the scenario these pools and this fabric. Its storage and its facility stay.
Node with_pools(Node scenario, std::vector<Node> pools, const std::optional<Node>& fabric);

/// A sentence for each offer that can be rented or bought.
std::vector<std::string> rent_or_buy(const std::vector<HardwareOffer>& offers);

}  // namespace rehearse
