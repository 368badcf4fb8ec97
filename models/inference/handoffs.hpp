#pragma once

#include <optional>
#include <vector>

#include "models/inference/cache_lanes.hpp"
#include "models/inference/replica.hpp"

namespace rehearse {

/// Takes requests through a prefill replica, which keeps their KV cache until the decoder has room for it and
/// has fetched what it lacks.
class Handoffs {
 public:
  /// It must outlive this.
  Handoffs(Engine& engine, CacheLanes& lanes) : engine_(engine), lanes_(lanes) {}

  /// The replica must outlive this. Prefillers are numbered as they are added.
  void add_prefiller(Replica& replica, const CacheEnd& end, Tokens longest) {
    prefillers_.push_back({&replica, end, longest});
  }

  /// A closed one gets no new requests.
  void set_open(int prefiller, bool open) { prefillers_[prefiller].open = open; }
  [[nodiscard]] int open_prefillers() const;

  /// The requests that it has, or whose cache it keeps.
  [[nodiscard]] int load_of(int prefiller) const { return prefillers_[prefiller].load; }

  /// Sends a request to a prefiller. False if all have too much to do or too small a cache, so that its
  /// decoder should prefill it.
  bool begin(Request request, int decoder);

  /// The request, as it goes on from the prefiller that has ended it.
  Request prefilled(int prefiller, Request request);

  /// Whether the prefiller still has its cache.
  [[nodiscard]] bool is_held(const Request& request) const;

  /// Brings so many of its tokens, and then lets go.
  Action fetch(const Request& request, const CacheEnd& decoder, int tokens);
  void let_go(const Request& request);

  /// Its requests and its cache have been withdrawn.
  void forget(int prefiller) { prefillers_[prefiller].pending = prefillers_[prefiller].load = 0; }

 private:
  struct Prefiller {
    Replica* replica = nullptr;
    CacheEnd end;
    Tokens longest = 0;  // That its cache holds.
    bool open = true;
    int load = 0;
    Tokens pending = 0;
    CacheKey last_prompt = 0;
  };

  [[nodiscard]] static int tokens_to_prefill(const Prefiller& prefiller, const Request& request);

  Engine& engine_;
  CacheLanes& lanes_;
  std::vector<Prefiller> prefillers_;
};

}  // namespace rehearse
