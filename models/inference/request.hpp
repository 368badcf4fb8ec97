#pragma once

#include "models/inference/kv_cache.hpp"

namespace rehearse {

/// A sequence to continue.
struct Request {
  int id = 0;
  Prefix prefix;
  int context = 0;        ///< Its tokens so far, with the prefix.
  int remaining = 0;      ///< Tokens to generate.
  int computed = 0;       ///< Of the context, what has been through the model before; again is recomputation.
  bool parks = false;     ///< It stays in the cache when it ends.
  bool received = false;  ///< Its KV cache has come from another replica.
  KvCache::Ticket ticket = 0;
};

}  // namespace rehearse
