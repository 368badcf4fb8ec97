#include "models/inference/kv_cache.hpp"

#include <algorithm>

#include "sim/values/errors.hpp"

namespace rehearse {

int KvCache::cached(const Prefix& prefix, Ticket ticket) const {
  if (const auto parked = parked_.find(ticket); parked != parked_.end()) return parked->second.context;
  return holders_.contains(prefix.key) ? prefix.tokens : 0;
}

bool KvCache::has_room(const Prefix& prefix, int context, Tokens headroom) const {
  return free() + parked_tokens_ >= context - cached(prefix, 0) + headroom;
}

void KvCache::hold(const Prefix& prefix, int context, Ticket ticket) {
  const Tokens missing = context - cached(prefix, ticket);
  if (const auto parked = parked_.extract(ticket)) {
    parked_tokens_ -= parked.mapped().context - prefix.tokens;
  } else {
    ++holders_[prefix.key];
  }
  while (free() < missing && evict()) continue;
  grow(missing);
}

void KvCache::grow(Tokens tokens) {
  used_ += tokens;
  peak_ = std::max(peak_, used_);
  if (used_ > capacity_) throw SimulationError("a KV cache holds more than its capacity");
}

void KvCache::release(const Prefix& prefix, int context) {
  const auto holders = holders_.find(prefix.key);
  const bool last = --holders->second == 0;
  if (last) holders_.erase(holders);
  used_ -= context - (last ? 0 : prefix.tokens);
}

KvCache::Ticket KvCache::park(const Prefix& prefix, int context) {
  parked_[++last_ticket_] = {prefix, context};
  parked_tokens_ += context - prefix.tokens;
  return last_ticket_;
}

bool KvCache::evict() {
  if (parked_.empty()) return false;
  const auto [prefix, context] = parked_.extract(parked_.begin()).mapped();
  parked_tokens_ -= context - prefix.tokens;
  release(prefix, context);
  return true;
}

void KvCache::clear() {
  holders_.clear();
  parked_.clear();
  used_ = 0;
  parked_tokens_ = 0;
}

}  // namespace rehearse
