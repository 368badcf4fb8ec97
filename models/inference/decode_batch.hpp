#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "models/inference/request.hpp"

namespace rehearse {

/// The sequences that a replica decodes. Gives up the first to end, or the newest, without scanning them all:
/// a full cache preempts for almost every sequence that it admits.
class DecodeBatch {
 public:
  struct Running {
    Tokens ends_at = 0;  ///< By the batch's `TokenClock`.
    Request request;     ///< As it joined.

    [[nodiscard]] Request at(Tokens clock) const {
      Request now = request;
      now.advance(request.remaining - static_cast<int>(ends_at - clock));
      return now;
    }
  };

  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] std::int64_t first_end() const { return endings_.front().first; }

  void add(const Running& running);

  /// Of those that end together, the oldest.
  Running take_first_to_end() { return take(endings_.front().second); }
  Running take_newest() { return take(by_age_.size() - 1); }

  Running take_least_generated();

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (const Running& running : by_age_) {
      if (running.ends_at != kGap) visit(running);
    }
  }

  /// Oldest first.
  std::vector<Running> take_if(const std::function<bool(const Request&)>& wanted);

 private:
  using Ending = std::pair<Tokens, std::size_t>;  // With a place in `by_age_`.

  static constexpr Tokens kGap = -1;
  static bool is_gap(const Running& running) { return running.ends_at == kGap; }

  Running take(std::size_t place);
  [[nodiscard]] bool is_stale(const Ending& ending) const;
  void compact();

  std::vector<Running> by_age_;  // With gaps, but never at the end.
  std::vector<Ending> endings_;  // A heap with the earliest on top. Any other may be stale.
  int size_ = 0;
};

}  // namespace rehearse
