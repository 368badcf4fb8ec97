#pragma once

#include <optional>

#include "models/inference/serving.hpp"

namespace rehearse {

/// A model as an engine serves it.
struct ServedModel {
  Transformer shape;
  int lora_rank = 0;
  double typical_context = 1;  ///< Tokens; it decides how much of the context the layers see and hold.

  /// On the fullest GPU of a replica, with those of a drafter.
  [[nodiscard]] Bytes weights(const Serving& serving) const;

  /// The same, at the typical context: windows, pooled keys and recurrent states hold less than every token.
  [[nodiscard]] Bytes kv_per_token(const Serving& serving) const;

  /// The layers that draft tokens, if any do. A head is one more layer like the model's last.
  [[nodiscard]] std::optional<ServedModel> drafter(const Serving& serving) const;
};

/// How a drafter is laid out on a replica of these settings.
Serving serving_of_drafter(Serving serving, const Transformer& drafter);

/// The layers of the fullest stage over an even share.
double stage_imbalance(const Transformer& shape, const Serving& serving);

}  // namespace rehearse
