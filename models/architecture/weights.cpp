#include "models/architecture/weights.hpp"

#include <cmath>

namespace rehearse {
namespace {

double norm_parameters(const Transformer& model, int width) {
  return model.norm_kind() == Norm::layer ? 2.0 * width : width;
}

// The down-projections are too narrow to split, so every GPU holds them.
std::vector<Matrix> latent_projections(const Transformer& model, const LatentAttention& mla, double heads) {
  const double hidden = model.hidden;
  const double q_rank = mla.q_rank;
  const double kv_rank = mla.kv_rank;
  std::vector<Matrix> matrices{{hidden, kv_rank + mla.rotary_dim, model.qkv_bias},
                               {kv_rank, heads * (mla.plain_dim + mla.value_dim)},
                               {mla.q_rank > 0 ? q_rank : hidden, heads * model.key_dim()}};
  if (mla.q_rank > 0) matrices.push_back({hidden, q_rank, model.qkv_bias});
  return matrices;
}

std::vector<Matrix> attention_matrices(const Transformer& model, int tp) {
  const double hidden = model.hidden;
  const double heads = heads_per_gpu(model.heads, tp);
  const double qkv_width = (heads + 2 * heads_per_gpu(model.key_heads(), tp)) * model.key_dim();
  std::vector<Matrix> matrices = model.mla ? latent_projections(model, *model.mla, heads)
                                           : std::vector<Matrix>{{hidden, qkv_width, model.qkv_bias}};
  matrices.push_back({heads * model.value_dim(), hidden, model.output_bias});
  return matrices;
}

std::vector<Matrix> mlp_matrices(const Transformer& model, double width, int ranks, double copies = 1) {
  if (width == 0) return {};
  const double hidden = model.hidden;
  const double share = std::ceil(width / ranks);
  return {{hidden, share * (model.gated_mlp ? 2 : 1), model.mlp_bias, copies},
          {share, hidden, model.mlp_bias, copies}};
}

double vector_parameters(const Transformer& model, int tp) {
  double count = model.norms_per_layer * norm_parameters(model, model.hidden);
  if (model.qk_norm) count += 2 * norm_parameters(model, model.key_dim());
  if (model.mla) count += norm_parameters(model, model.mla->q_rank + model.mla->kv_rank);
  if (model.attention_sinks) count += heads_per_gpu(model.heads, tp);
  return count;
}

/// Sums `count(layer)` over the layers.
template <class Count>
double over_layers(const Transformer& model, const Count& count) {
  const int sparse = model.expert_layers();
  const double dense_total = (model.layers - sparse) * count(layer_weights(model, LayerKind::dense));
  return sparse > 0 ? dense_total + sparse * count(layer_weights(model, LayerKind::experts)) : dense_total;
}

double count_parameters(const Transformer& model, int experts_counted) {
  const double in_layers = over_layers(model, [&](const LayerWeights& layer) {
    const double per_expert = layer.experts.empty() ? 0 : parameters_of(layer.experts) / model.experts;
    return parameters_of(layer.dense_matrices()) + layer.vectors + per_expert * experts_counted;
  });
  const double rows =
      1.0 * model.vocab + (model.tied_embeddings ? 0 : model.outputs()) + model.learned_positions;
  return in_layers + rows * model.hidden + norm_parameters(model, model.hidden);
}

}  // namespace

std::vector<Matrix> LayerWeights::dense_matrices() const {
  std::vector<Matrix> all = attention;
  all.insert(all.end(), mlp.begin(), mlp.end());
  all.insert(all.end(), router.begin(), router.end());
  return all;
}

double heads_per_gpu(int heads, int ranks) { return std::ceil(static_cast<double>(heads) / ranks); }

LayerWeights layer_weights(const Transformer& model, LayerKind kind, WeightSplit split) {
  LayerWeights layer{.attention = attention_matrices(model, split.tp),
                     .vectors = vector_parameters(model, split.tp)};
  if (kind == LayerKind::dense) {
    layer.mlp = mlp_matrices(model, model.ffn_hidden, split.tp);
    return layer;
  }
  const double experts = model.experts;
  const double width = model.expert_width();
  layer.mlp = mlp_matrices(model, width * model.shared_experts, split.tp);
  layer.router = {{static_cast<double>(model.hidden), experts, model.router_bias}};
  layer.experts = mlp_matrices(model, width, split.etp, experts / split.ep);
  return layer;
}

double parameters_of(const std::vector<Matrix>& matrices) {
  double count = 0;
  for (const Matrix& matrix : matrices) count += matrix.parameters();
  return count;
}

double parameter_count(const Transformer& model) { return count_parameters(model, model.experts); }

double active_parameter_count(const Transformer& model) { return count_parameters(model, model.top_k); }

Flops forward_flops(const Transformer& model, double tokens, double pairs) {
  const double in_layers = over_layers(model, [&](const LayerWeights& layer) {
    double products = 0;
    for (const Matrix& matrix : layer.dense_matrices()) products += matrix.inputs * matrix.outputs;
    for (const Matrix& matrix : layer.experts) products += matrix.inputs * matrix.outputs * model.top_k;
    return products;
  });
  const double per_token = in_layers + static_cast<double>(model.outputs()) * model.hidden;
  const double per_pair =
      static_cast<double>(model.layers) * model.heads * (model.key_dim() + model.value_dim());
  return Flops(2 * (per_token * tokens + per_pair * pairs));
}

}  // namespace rehearse
