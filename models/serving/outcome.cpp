#include "models/serving/outcome.hpp"

#include <algorithm>

namespace rehearse {

void RequestRecord::merge(const RequestRecord& other) {
  using R = RequestRecord;
  for (const auto count : {&R::sent, &R::attained, &R::refused, &R::too_long, &R::prompt_tokens,
                           &R::output_tokens, &R::hit_tokens})
    this->*count += other.*count;
  for (std::size_t target = 0; target < late.size(); ++target) late.at(target) += other.late.at(target);
  times += other.times;
  for (const auto member : {&R::ttft, &R::tpot, &R::e2e}) {
    std::vector<Seconds>& own = this->*member;
    const auto added = own.insert(own.end(), (other.*member).begin(), (other.*member).end());
    std::inplace_merge(own.begin(), added, own.end());
  }
}

RequestRecord ServingOutcome::all() const {
  RequestRecord all;
  for (const RequestRecord& each : classes) all.merge(each);
  return all;
}

}  // namespace rehearse
