#include "models/inference/serving.hpp"

#include <boost/algorithm/string/predicate.hpp>

namespace rehearse {
namespace {

/// SGLang's `chunked_prefill_size`.
int sglang_chunk(Bytes memory) {
  if (memory < 35 * kGiB) return 2048;
  if (memory < 60 * kGiB) return 4096;
  return memory < 160 * kGiB ? 8192 : 16384;
}

}  // namespace

// vLLM's server takes small batches on GPUs with little memory, and on A100s, though not on their twin, the
// A800.
Serving Serving::on(const Gpu& gpu) const {
  const bool is_a100 = gpu.architecture == "ampere" && !boost::algorithm::icontains(gpu.name, "a800");
  const bool small = engine == "vllm" && (gpu.memory < 70 * kGiB || is_a100);
  Serving settled = *this;
  settled.max_sequences = max_sequences.value_or(small ? 256 : 1024);
  settled.max_batched_tokens =
      max_batched_tokens.value_or(engine == "sglang" ? sglang_chunk(gpu.memory) : (small ? 2048 : 8192));
  return settled;
}

double ServedModel::attending_layers() const {
  if (!shape.sliding_window) return shape.layers;
  const double unseen = std::max(0.0, 1 - *shape.sliding_window / typical_context);
  return shape.layers - shape.sliding_layers.value_or(shape.layers) * unseen;
}

// Quantisation leaves the embedding and the head in 16 bits.
Bytes ServedModel::weights(const Serving& serving) const {
  const auto in_layers = [&](LayerKind kind, int layers) {
    if (layers == 0) return 0.0;
    const LayerWeights layer = layer_weights(shape, kind, serving.split());
    return layers * (parameters_of(layer.dense_matrices()) + parameters_of(layer.experts));
  };
  const double matrices = in_layers(LayerKind::dense, shape.layers - shape.expert_layers()) +
                          in_layers(LayerKind::experts, shape.expert_layers());
  const double tables = (shape.tied_embeddings ? 1.0 : 2.0) * shape.vocab * shape.hidden / serving.tp;
  return size_of(serving.precision) * matrices + size_of(Precision::bf16) * tables;
}

// Latent attention has one vector for all heads, so every tensor-parallel rank holds it whole.
Bytes ServedModel::kv_per_token(const Serving& serving) const {
  const double elements =
      shape.mla ? shape.mla->kv_rank + shape.mla->rotary_dim
                : heads_per_gpu(shape.key_heads(), serving.tp) * (shape.key_dim() + shape.value_dim());
  return size_of(serving.kv_precision) * elements * attending_layers();
}

}  // namespace rehearse
