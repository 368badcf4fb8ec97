#pragma once

#include <cstdint>
#include <map>
#include <unordered_map>

namespace rehearse {

using Tokens = std::int64_t;

/// The first tokens of a sequence, which others may share.
struct Prefix {
  std::int64_t key = 0;
  int tokens = 0;
};

/// Counts the tokens in a replica's KV cache. A prefix is stored once, while any sequence holds it.
class KvCache {
 public:
  /// Names a parked sequence. 0 names none.
  using Ticket = std::uint64_t;

  explicit KvCache(Tokens capacity) : capacity_(capacity) {}

  [[nodiscard]] Tokens capacity() const { return capacity_; }
  [[nodiscard]] Tokens free() const { return capacity_ - used_; }
  [[nodiscard]] Tokens peak() const { return peak_; }

  /// The tokens of a sequence that are here already.
  [[nodiscard]] int cached(const Prefix& prefix, Ticket ticket) const;

  /// Whether the sequence and `headroom` more tokens fit, once the other parked sequences are evicted.
  [[nodiscard]] bool has_room(const Prefix& prefix, int context, Tokens headroom) const;

  /// Takes room for a sequence of `context` tokens, and evicts parked ones as it must.
  void hold(const Prefix& prefix, int context, Ticket ticket);
  void grow(Tokens tokens);
  void release(const Prefix& prefix, int context);

  /// Keeps a held sequence for its next turn, unless the room is needed first.
  Ticket park(const Prefix& prefix, int context);

  /// Evicts the sequence that has been parked longest. False if there is none.
  bool evict();

  void clear();

 private:
  struct Parked {
    Prefix prefix;
    int context = 0;
  };

  Tokens capacity_;
  Tokens used_ = 0;
  Tokens peak_ = 0;
  Tokens parked_tokens_ = 0;  // Without their prefixes.
  std::unordered_map<std::int64_t, int> holders_;
  std::map<Ticket, Parked> parked_;
  Ticket last_ticket_ = 0;
};

}  // namespace rehearse
