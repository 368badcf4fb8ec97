#pragma once

#include "models/inference/decode_batch.hpp"
#include "models/inference/serving.hpp"

namespace rehearse {

/// The room that a scheduler keeps free for what its requests may still generate.
///
/// vLLM keeps none. TensorRT-LLM keeps all that their limits allow, and so never preempts. SGLang keeps a
/// share, which falls while nothing goes wrong.
class OutputReserve {
 public:
  explicit OutputReserve(const Serving& serving)
      : rules_(serving.rules()), draft_tokens_(serving.draft_tokens()) {}

  /// Whether `room` would do for a newcomer's output and that of the others. The clock is the batch's.
  [[nodiscard]] bool suffices(Tokens room, const Request& newcomer, const DecodeBatch& batch,
                              Tokens clock) const;

  void admitted(const Request& request);
  void generated(Tokens tokens, int iterations);
  void left(const Request& request);

  /// After a preemption, with those that stay.
  void overflowed(const DecodeBatch& batch, Tokens clock);

  /// SGLang does not look at its queue again until a request has left.
  void refused() { full_ = rules_ == BatchingRules::sglang; }
  [[nodiscard]] bool is_full() const { return full_; }

 private:
  static constexpr double kFirstShare = 0.7;

  BatchingRules rules_;
  int draft_tokens_;
  int requests_ = 0;
  Tokens allowed_ = 0;  // What the limits of all admitted requests still allow.
  double share_ = kFirstShare;
  bool full_ = false;
};

}  // namespace rehearse
