#pragma once

#include <map>
#include <tuple>

#include "models/cost/transfers.hpp"
#include "models/inference/serving_site.hpp"

namespace rehearse {

/// A replica, as far as its KV cache is concerned.
struct CacheEnd {
  const Serving* serving = nullptr;
  GpuRange gpus;
  Bytes per_token;  ///< On each GPU of an attention group.
};

/// Moves KV caches as flows. A request's id picks its attention group. Each way is routed once.
class CacheLanes {
 public:
  /// It must outlive this.
  explicit CacheLanes(Transfers& transfers) : transfers_(transfers) {}

  /// Each GPU of `to` gets its part. Within one node, `through_host` takes it from that node's memory.
  Action between(const CacheEnd& from, const CacheEnd& to, int request, int tokens, bool through_host);
  Action from_host(const CacheEnd& to, int request, int tokens);

 private:
  Transfers& transfers_;
  std::map<std::pair<int, int>, Transfers::Lane> lanes_;  // By the first GPU at each end; -1 is the host.
};

}  // namespace rehearse
