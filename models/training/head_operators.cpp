#include <algorithm>
#include <cmath>

#include "models/training/operator_builder.hpp"

namespace rehearse {
namespace {

constexpr Bytes kWide = size_of(Precision::fp32);

/// A chunked loss takes the tokens in eight parts. A fused one takes so few at a time that their logits are
/// no larger than the whole input.
double chunks_of(const OperatorContext& context, const Matrix& head) {
  constexpr double kChunks = 8;
  constexpr double kFewestTokens = 256;
  const Loss loss = context.job.recipe.loss;
  if (loss == Loss::whole || loss == Loss::in_place) return 1;
  const double tokens = context.batch.tokens;
  if (loss == Loss::chunked) return std::clamp(tokens, 1.0, kChunks);
  return std::ceil(std::min(head.outputs / head.inputs, tokens / kFewestTokens));
}

/// For each logit. A fused loss makes its gradients at once, and one kernel, or a compiled chunk, needs only
/// the logits.
Bytes kept_by_loss(const Recipe& recipe) {
  if (recipe.loss == Loss::fused) return {};
  return recipe.loss == Loss::in_place || (recipe.loss == Loss::chunked && recipe.compile)
             ? recipe.element_size()
             : kWide;
}

// Distillation compares two whole distributions, where other losses pick one token's probability.
void add_loss(const OperatorContext& context, double logits, double chunks, OperatorBuilder& builder) {
  const Recipe& recipe = context.job.recipe;
  const FrameworkConstants& framework = context.job.constants.framework;
  const double distributions = recipe.method == Method::distillation && !context.frozen ? 2 : 1;
  const bool fused = recipe.loss == Loss::fused || recipe.loss == Loss::in_place;
  const std::optional<Resolved<LoopConstants>>& loop = context.job.constants.loop;
  const Bytes traffic =
      fused ? 4 * recipe.element_size() : Bytes(framework.logit_traffic + (loop ? loop->logit_traffic : 0));
  const Seconds half = builder.kernels().stream(traffic / 2 * logits * distributions);
  builder.add({.forward = half, .input_gradient = half, .launches = fused ? chunks : 6 * chunks});
  builder.result.logits += kept_by_loss(recipe) * logits * distributions;
  builder.result.loss =
      (fused ? recipe.element_size() : Bytes(framework.logit_memory)) * logits * distributions / chunks;
}

}  // namespace

double padded_rows(int rows, int tp) { return 128 * std::ceil(rows / (128.0 * tp)); }

// The gradient of the table is dense, however few rows a micro-batch touches.
Operators embedding_operators(const OperatorContext& context) {
  const Transformer& model = context.model();
  OperatorBuilder builder(context);
  const Bytes rows = context.job.recipe.element_size() * context.batch.tokens * model.hidden;
  Operator& look_up = builder.elementwise({}, 2 * rows, 2 * rows, Bytes());
  if (builder.trains_weights())
    look_up.weight_gradient = builder.accumulate(padded_rows(model.vocab, context.split.tp) * model.hidden);
  builder.leave_tensor_parallel();
  return std::move(builder.result);
}

Operators head_operators(const OperatorContext& context) {
  const Recipe& recipe = context.job.recipe;
  const double tokens = context.batch.tokens;
  const double hidden = context.model().hidden;
  const Matrix head{hidden, padded_rows(context.model().outputs(), context.split.tp)};
  const double chunks = chunks_of(context, head);
  OperatorBuilder builder(context);
  for (int ahead = 0; ahead <= (context.frozen ? 0 : recipe.mtp); ++ahead) {
    if (ahead > 0)
      builder.linear(Matrix::of(2 * hidden, {{Projection::mixer, hidden / context.split.tp}}), tokens,
                     recipe.element_size());
    builder.norm(builder.own_tokens() * hidden,
                 builder.kept_as_input({&head, 1}) * builder.own_tokens() * hidden);
    builder.enter_tensor_parallel(head);
    repeat(builder.plain_linear(head, tokens / chunks), chunks);
    add_loss(context, tokens * head.outputs, chunks, builder);
  }
  return std::move(builder.result);
}

}  // namespace rehearse
