#pragma once

#include <algorithm>
#include <cstdint>

namespace rehearse {

using Tokens = std::int64_t;

/// Names some tokens and all that comes before them. 0 names nothing.
using CacheKey = std::uint64_t;

/// What a cache knows a sequence by: its first tokens, which others may share, and then its own.
struct Prefix {
  /// Shared tokens that have one key.
  struct Block {
    CacheKey key = 0;
    int start = 0;
    int end = 0;
  };

  CacheKey key = 0;  ///< Of all the shared tokens, unless they come in `blocks`.
  int tokens = 0;
  int block_tokens = 0;
  const CacheKey* blocks = nullptr;
  CacheKey own = 0;  ///< Of the rest: a conversation, or only this request.

  /// The blocks that start before this position.
  [[nodiscard]] int blocks_before(int position) const {
    const int end = std::min(position, tokens);
    return end == 0 ? 0 : (end - 1) / block_size() + 1;
  }

  [[nodiscard]] Block block(int index) const {
    const int start = index * block_size();
    return {blocks == nullptr ? key : blocks[index], start, std::min(tokens, start + block_size())};
  }

  [[nodiscard]] bool starts_like(const Prefix& other) const {
    return tokens > 0 && other.tokens > 0 && block(0).key == other.block(0).key;
  }

 private:
  [[nodiscard]] int block_size() const { return blocks == nullptr ? tokens : block_tokens; }
};

}  // namespace rehearse
