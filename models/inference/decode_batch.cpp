#include "models/inference/decode_batch.hpp"

#include <algorithm>
#include <functional>

namespace rehearse {

void DecodeBatch::add(const Running& running) {
  // Only once most entries are useless, so that each addition pays a constant share.
  if (std::max(std::ssize(by_age_), std::ssize(endings_)) > 2L * size_) compact();
  endings_.emplace_back(running.ends_at, by_age_.size());
  std::ranges::push_heap(endings_, std::greater());
  by_age_.push_back(running);
  ++size_;
}

DecodeBatch::Running DecodeBatch::take(std::size_t place) {
  const Running running = by_age_[place];
  by_age_[place].ends_at = kGap;
  --size_;
  while (!by_age_.empty() && is_gap(by_age_.back())) by_age_.pop_back();
  for (; !endings_.empty() && is_stale(endings_.front()); endings_.pop_back())
    std::ranges::pop_heap(endings_, std::greater());
  return running;
}

// The later the clock stood at a request's first token, the less it has generated.
DecodeBatch::Running DecodeBatch::take_least_generated() {
  const auto start_of = [](const Running& running) {
    return std::pair(!is_gap(running),
                     running.ends_at - running.request.remaining - running.request.generated);
  };
  return take(by_age_.rend() - std::ranges::max_element(by_age_.rbegin(), by_age_.rend(), {}, start_of) - 1);
}

std::vector<DecodeBatch::Running> DecodeBatch::take_if(const std::function<bool(const Request&)>& wanted) {
  std::vector<Running> taken;
  for (std::size_t place = 0; place < by_age_.size(); ++place) {
    if (!is_gap(by_age_[place]) && wanted(by_age_[place].request)) taken.push_back(take(place));
  }
  return taken;
}

bool DecodeBatch::is_stale(const Ending& ending) const {
  const auto [ends_at, place] = ending;
  return place >= by_age_.size() || by_age_[place].ends_at != ends_at;
}

void DecodeBatch::compact() {
  std::erase_if(by_age_, is_gap);
  endings_.clear();
  for (const Running& running : by_age_) endings_.emplace_back(running.ends_at, endings_.size());
  std::ranges::make_heap(endings_, std::greater());
}

}  // namespace rehearse
