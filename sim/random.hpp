#pragma once

#include <cstdint>
#include <initializer_list>
#include <limits>
#include <string_view>

namespace rehearse {

/// The SplitMix64 finaliser: every input bit moves every output bit.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

inline constexpr std::uint64_t kGoldenGamma = 0x9e3779b97f4a7c15U;

/// Extends a hash by a value; order matters.
constexpr std::uint64_t hash_with(std::uint64_t hash, std::uint64_t value) {
  return scramble(scramble(hash + kGoldenGamma) ^ value);
}

/// Random bits that depend only on a seed, a purpose and an entity ("jitter" of rank 3), never on what else
/// was drawn. Use it with Boost.Random, whose distributions give the same values on every standard library.
class RandomStream {
 public:
  using result_type = std::uint64_t;

  constexpr RandomStream(std::uint64_t seed, std::string_view purpose, std::initializer_list<int> entity = {})
      : state_(seed) {
    for (const char letter : purpose) state_ = hash_with(state_, static_cast<unsigned char>(letter));
    for (const int number : entity) *this = of(number);
  }

  /// The stream of one part of this stream's entity.
  [[nodiscard]] constexpr RandomStream of(int part) const {
    RandomStream stream = *this;
    stream.state_ = hash_with(state_, static_cast<std::uint64_t>(part) + kGoldenGamma);
    return stream;
  }

  constexpr result_type operator()() { return scramble(state_ += kGoldenGamma); }
  static constexpr result_type min() { return 0; }
  static constexpr result_type max() { return std::numeric_limits<result_type>::max(); }

 private:
  std::uint64_t state_;
};

}  // namespace rehearse
