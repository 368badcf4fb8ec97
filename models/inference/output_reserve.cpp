#include "models/inference/output_reserve.hpp"

#include <algorithm>

namespace rehearse {
namespace {

constexpr Tokens kCountedOutput = 4096;  // SGLang counts no more of a request's limit.
constexpr double kLastShare = 0.098;
constexpr double kIterationsToLastShare = 600;
constexpr Tokens kMarginAfterOverflow = 20;

Tokens allowance_of(const Request& request) { return Tokens{request.remaining} + request.slack; }

}  // namespace

bool OutputReserve::suffices(Tokens room, const Request& newcomer, const DecodeBatch& batch,
                             Tokens clock) const {
  if (rules_ == BatchingRules::vllm) return true;
  if (rules_ == BatchingRules::trtllm)
    return room >= allowed_ + allowance_of(newcomer) + Tokens{draft_tokens_} * (requests_ + 1);
  if (full_) return false;
  const auto left = static_cast<double>(room - std::min(kCountedOutput, allowance_of(newcomer)));
  if (left >= static_cast<double>(allowed_)) return true;
  Tokens decoding = 0;
  Tokens others = allowed_;  // Those that have not begun to decode count in full.
  batch.for_each([&](const DecodeBatch::Running& running) {
    const Tokens allowance = running.ends_at - clock + running.request.slack;
    decoding += std::min(kCountedOutput, allowance);
    others -= allowance;
  });
  others = std::min(others, kCountedOutput * (requests_ - batch.size()));
  return left >= share_ * static_cast<double>(decoding) + static_cast<double>(others);
}

void OutputReserve::admitted(const Request& request) {
  if (requests_++ == 0) share_ = kFirstShare;
  allowed_ += allowance_of(request);
}

void OutputReserve::generated(Tokens tokens, int iterations) {
  allowed_ -= tokens;
  share_ = std::max(kLastShare, share_ - iterations * (kFirstShare - kLastShare) / kIterationsToLastShare);
}

void OutputReserve::left(const Request& request) {
  --requests_;
  allowed_ -= allowance_of(request);
  full_ = false;
}

void OutputReserve::overflowed(const DecodeBatch& batch, Tokens clock) {
  if (rules_ != BatchingRules::sglang) return;
  Tokens generated = 0;
  Tokens limits = 1;
  batch.for_each([&](const DecodeBatch::Running& running) {
    generated += running.at(clock).generated + kMarginAfterOverflow;
    limits += running.request.generated + allowance_of(running.request);
  });
  share_ = std::min(1.0, static_cast<double>(generated) / static_cast<double>(limits));
}

}  // namespace rehearse
