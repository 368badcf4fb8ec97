#include "models/inference/kv_cache.hpp"

#include <algorithm>

#include "sim/values/errors.hpp"

namespace rehearse {
namespace {

/// The first block that a sequence which holds so many tokens does not hold whole.
int first_open_block(const Prefix& prefix, int from) {
  return from >= prefix.tokens ? prefix.blocks_before(from) : prefix.blocks_before(from + 1) - 1;
}

int own_between(const Prefix& prefix, int from, int to) {
  return std::max(0, to - std::max(from, prefix.tokens));
}

}  // namespace

const KvCache::Entry* KvCache::find(CacheKey key) const {
  const auto entry = key == 0 ? entries_.end() : entries_.find(key);
  return entry == entries_.end() ? nullptr : &entry->second;
}

int KvCache::cached(const Prefix& prefix, int context) const {
  for (int index = 0; index < prefix.blocks_before(context); ++index) {
    const auto [key, start, end] = prefix.block(index);
    const Entry* entry = find(key);
    const int reach = start + (entry == nullptr ? 0 : entry->tokens);
    if (reach < end) return std::min(reach, context);
  }
  const Entry* own = find(prefix.own);
  return std::min(context, prefix.tokens + (own == nullptr ? 0 : own->tokens));
}

Tokens KvCache::needed(const Prefix& prefix, int from, int to) const {
  Tokens tokens = own_between(prefix, from, to);
  for (int index = first_open_block(prefix, from); index < prefix.blocks_before(to); ++index) {
    const auto [key, start, end] = prefix.block(index);
    const Entry* entry = find(key);
    const int stored = entry == nullptr ? 0 : entry->tokens;
    const int wanted = std::min(end, to) - start;
    tokens += stored > 0 && entry->holders > 0 ? std::max(0, wanted - stored)
                                               : std::clamp(stored, wanted, end - start);
  }
  return tokens;
}

void KvCache::wake(Entry& entry) {
  idle_tokens_ -= entry.tokens;
  idle_.erase(entry.idle);
}

void KvCache::rest(CacheKey key, Entry& entry) {
  idle_tokens_ += entry.tokens;
  entry.idle = idle_.insert(idle_.end(), {key, entry.tokens});
}

void KvCache::hold(const Prefix& prefix, int from, int to) {
  const Tokens more = needed(prefix, from, to);
  for (int index = first_open_block(prefix, from); index < prefix.blocks_before(to); ++index) {
    const auto [key, start, end] = prefix.block(index);
    Entry& entry = entries_[key];
    if (entry.holders == 0 && entry.tokens > 0) {
      wake(entry);
      entry.tokens = std::min(entry.tokens, end - start);  // It never needs more room than its own length.
    }
    entry.holders += start >= from ? 1 : 0;
    entry.tokens = std::max(entry.tokens, std::min(end, to) - start);
  }
  if (prefix.own != 0 && from <= prefix.tokens && to > prefix.tokens) {
    if (auto own = entries_.extract(prefix.own)) wake(own.mapped());
  }
  grow(more);
}

void KvCache::grow(Tokens tokens) {
  held_ += tokens;
  peak_ = std::max(peak_, held_);
  if (held_ > capacity_) throw SimulationError("a KV cache holds more than its capacity");
  while (held_ + idle_tokens_ > capacity_) {
    Idle& oldest = idle_.front();
    const Tokens evicted = std::min(oldest.tokens, held_ + idle_tokens_ - capacity_);
    idle_tokens_ -= evicted;
    oldest.tokens -= evicted;
    if (oldest.tokens > 0) {
      if (oldest.key != 0) entries_[oldest.key].tokens = static_cast<int>(oldest.tokens);
      return;
    }
    if (oldest.key != 0) entries_.erase(oldest.key);
    idle_.pop_front();
  }
}

void KvCache::release_own(CacheKey key, int tokens) {
  held_ -= tokens;
  if (key == 0) {
    if (idle_.empty() || idle_.back().key != 0) idle_.emplace_back();
    idle_.back().tokens += tokens;
    idle_tokens_ += tokens;
    return;
  }
  Entry& entry = entries_[key];
  if (entry.tokens > 0) entry.idle->key = 0;  // An overlapping request of the conversation left it.
  entry.tokens = tokens;
  rest(key, entry);
}

void KvCache::release(const Prefix& prefix, int tokens) {
  if (tokens > prefix.tokens) release_own(prefix.own, tokens - prefix.tokens);
  for (int index = prefix.blocks_before(tokens); index-- > 0;) {
    const CacheKey key = prefix.block(index).key;
    Entry& entry = entries_.at(key);
    if (--entry.holders > 0) continue;
    held_ -= entry.tokens;
    rest(key, entry);
  }
}

void KvCache::store(const Prefix& prefix, int tokens) {
  const auto kept = static_cast<int>(std::min<Tokens>(tokens, capacity_));
  if (needed(prefix, 0, kept) > free()) return;
  hold(prefix, 0, kept);
  release(prefix, kept);
}

void KvCache::clear() {
  entries_.clear();
  idle_.clear();
  held_ = idle_tokens_ = 0;
}

}  // namespace rehearse
