#include "models/inference/cache_tiers.hpp"

#include "sim/random.hpp"

namespace rehearse {

// A tier stores each token once, though tensor-parallel ranks may hold copies.
void CacheTiers::add_replica(const CacheEnd& end) {
  const Serving& serving = *end.serving;
  const auto tokens_in = [&](Bytes size) {
    return static_cast<Tokens>(
        std::min(1e12, size / model_.kv_per_token({.kv_precision = serving.kv_precision})));
  };
  hosts_.push_back(serving.host_cache ? std::optional(KvCache(tokens_in(*serving.host_cache)))
                                      : std::nullopt);
  if (serving.pool_cache) {
    donors_.push_back(static_cast<int>(ends_.size()));
    pool_ = KvCache(pool_.capacity() + tokens_in(*serving.pool_cache));
  }
  ends_.push_back(end);
}

// Blocks are spread by their hashes. A sequence moves as one flow, from where its last shared block lies.
const CacheEnd& CacheTiers::owner_of(const Prefix& prefix) const {
  const int blocks = prefix.blocks_before(prefix.tokens);
  const CacheKey key = prefix.own != 0 || blocks == 0 ? prefix.own : prefix.block(blocks - 1).key;
  return ends_[donors_[scramble(key) % donors_.size()]];
}

int CacheTiers::stored(int replica, const Request& request, bool pooled) const {
  const std::optional<KvCache>& host = hosts_[replica];
  return std::max(host ? host->cached(request.prefix, request.context) : 0,
                  pooled && uses_pool(replica) ? pool_.cached(request.prefix, request.context) : 0);
}

Action CacheTiers::load(int replica, const Request& request, int from, int to) {
  const int near = std::clamp(stored(replica, request, false), from, to);
  std::vector<Action> loads;
  if (near > from) loads.push_back(lanes_.from_host(ends_[replica], request.id, near - from));
  if (to > near)
    loads.push_back(lanes_.between(owner_of(request.prefix), ends_[replica], request.id, to - near, true));
  if (request.computed == 0 && request.hits == to) {  // Not again after a preemption.
    from_hosts_ += near - from;
    from_pool_ += to - near;
  }
  return together(std::move(loads));
}

// Nothing else goes from a GPU to its host, so that copy needs no flow.
void CacheTiers::store(int replica, const Request& request) {
  Prefix prefix = request.prefix;
  if (!request.parks) prefix.own = 0;
  if (std::optional<KvCache>& host = hosts_[replica]) host->store(prefix, request.context);
  if (!uses_pool(replica)) return;
  const int fresh = request.context - pool_.cached(prefix, request.context);
  const Action write =
      fresh == 0 ? in_order({}) : lanes_.between(ends_[replica], owner_of(prefix), request.id, fresh, true);
  write([this, prefix, tokens = request.context, epoch = epoch_] {
    if (epoch == epoch_) pool_.store(prefix, tokens);
  });
}

void CacheTiers::clear_host(int replica) {
  if (std::optional<KvCache>& host = hosts_[replica]) host->clear();
}

void CacheTiers::clear() {
  ++epoch_;
  pool_.clear();
  for (int replica = 0; replica < std::ssize(hosts_); ++replica) clear_host(replica);
}

}  // namespace rehearse
