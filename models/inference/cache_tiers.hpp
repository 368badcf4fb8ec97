#pragma once

#include <optional>
#include <vector>

#include "models/inference/cache_lanes.hpp"
#include "models/inference/kv_cache.hpp"
#include "models/inference/request.hpp"
#include "models/inference/served_model.hpp"

namespace rehearse {

/// Copies of KV caches below the GPUs: in each replica's host memory, and in a pool that all their hosts
/// share, as Mooncake's store is. Whatever a replica ends is written through to both.
class CacheTiers {
 public:
  /// The references must outlive this.
  CacheTiers(const ServedModel& model, CacheLanes& lanes) : model_(model), lanes_(lanes) {}

  /// All replicas, in the order of their numbers.
  void add_replica(const CacheEnd& end);

  [[nodiscard]] bool serves(int replica) const { return hosts_[replica] || uses_pool(replica); }

  /// How many of the request's first tokens the replica's host has, or with `pooled` the pool too.
  [[nodiscard]] int stored(int replica, const Request& request, bool pooled = true) const;

  /// From the host as far as it has them, and then from the pool.
  Action load(int replica, const Request& request, int from, int to);

  void store(int replica, const Request& request);

  /// That of a replica which has stopped.
  void clear_host(int replica);
  void clear();

  [[nodiscard]] double from_hosts() const { return from_hosts_; }
  [[nodiscard]] double from_pool() const { return from_pool_; }

 private:
  [[nodiscard]] bool uses_pool(int replica) const { return ends_[replica].serving->pool_cache.has_value(); }
  [[nodiscard]] const CacheEnd& owner_of(const Prefix& prefix) const;

  const ServedModel& model_;
  CacheLanes& lanes_;
  std::vector<CacheEnd> ends_;
  std::vector<std::optional<KvCache>> hosts_;
  std::vector<int> donors_;  // The replicas whose hosts make up the pool.
  KvCache pool_{0};
  int epoch_ = 0;  // Writes of earlier epochs come to nothing.
  double from_hosts_ = 0;
  double from_pool_ = 0;
};

}  // namespace rehearse
