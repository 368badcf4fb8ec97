#include "models/architecture/transformer.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "sim/values/errors.hpp"

namespace rehearse {
namespace {

void check_attention(const Transformer& model) {
  if (!model.head_dim && !model.mla && model.hidden % model.heads != 0) {
    refuse("model.heads", fmt::format("{} heads do not divide hidden = {}; change one, or give head_dim",
                                      model.heads, model.hidden));
  }
  if (model.kv_heads && model.heads % *model.kv_heads != 0) {
    refuse("model.kv_heads",
           fmt::format("{} does not divide the {} heads; use a divisor", *model.kv_heads, model.heads));
  }
  if (model.mla && (model.head_dim || model.kv_heads.value_or(model.heads) != model.heads)) {
    refuse("model.mla",
           "latent attention sets the heads' widths and has no groups; remove head_dim and kv_heads");
  }
  if (model.sliding_layers && (!model.sliding_window || *model.sliding_layers > model.layers)) {
    refuse("model.sliding_layers",
           fmt::format("needs sliding_window, and at most the {} layers", model.layers));
  }
}

void check_experts(const Transformer& model) {
  if (model.experts == 0) {
    if (model.top_k > 0 || model.expert_ffn_hidden || model.shared_experts > 0 || model.dense_layers > 0 ||
        model.expert_node_limit || model.router_bias) {
      refuse("model.experts", "the model has keys for experts but no experts; add this key, or remove those");
    }
    return;
  }
  if (model.top_k < 1 || model.top_k > model.experts) {
    refuse("model.top_k", fmt::format("got {}; a token goes to 1 to {} experts", model.top_k, model.experts));
  }
  if (model.dense_layers >= model.layers) {
    refuse("model.dense_layers", fmt::format("{} leaves no layer with experts; use fewer than {}",
                                             model.dense_layers, model.layers));
  }
}

}  // namespace

void check(const Transformer& model) {
  check_attention(model);
  check_experts(model);
}

double attention_pairs(const Transformer& model, double length) {
  const double full = length * length / 2;
  if (!model.sliding_window) return full;
  const double beyond_window = std::max(0.0, length - *model.sliding_window);
  const double sliding_share =
      static_cast<double>(model.sliding_layers.value_or(model.layers)) / model.layers;
  return full - sliding_share * beyond_window * beyond_window / 2;
}

}  // namespace rehearse
