#pragma once

#include <optional>
#include <vector>

#include "platforms/cluster.hpp"
#include "sim/tally.hpp"
#include "sim/values/errors.hpp"

// What GPU time and its energy cost, whoever used them.

namespace rehearse {

/// Of the GPUs of one pool.
struct PoolUsage {
  int pool = 0;
  Seconds gpu_time;
  Joules above_idle;
  Seconds spot_time;  ///< The part of `gpu_time` that has the spot price.
};

enum class Consumer : std::uint8_t { gpus, hosts, facility };
inline constexpr auto kConsumerNames = std::to_array<std::string_view>({"gpus", "hosts", "facility"});

enum class Expense : std::uint8_t {
  rental,
  spot,
  hardware,
  interconnect,
  electricity,
  storage,
  egress,
  sandboxes
};
inline constexpr auto kExpenseNames = std::to_array<std::string_view>(
    {"rental", "spot", "hardware", "interconnect", "electricity", "storage", "egress", "sandboxes"});

using Energies = Tally<Consumer, Joules, kConsumerNames.size()>;
using Expenses = Tally<Expense, double, kExpenseNames.size()>;

struct Bill {
  Seconds gpu_time;
  std::optional<Energies> energy;  ///< Empty if some GPU has no TDP.
  std::optional<Expenses> usd;     ///< Empty if some pool has no price.
  std::optional<double> carbon_kg;
  Notes notes;  ///< Placeholders, and why something is missing.

  [[nodiscard]] std::optional<double> kwh() const {
    return energy ? std::optional(energy->total() / kKilowattHour) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> total_usd() const {
    return usd ? std::optional(usd->total()) : std::nullopt;
  }
};

Bill bill_for(const Cluster& cluster, const std::vector<PoolUsage>& usages,
              std::optional<double> spot_usd_per_gpu_hour = {});

}  // namespace rehearse
