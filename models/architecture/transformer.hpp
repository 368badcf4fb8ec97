#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "sim/values/enum_names.hpp"

namespace rehearse {

enum class Norm : std::uint8_t { rms, layer };

inline const auto& names_of(Norm /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"rms", "layer"});
  return kNames;
}

/// DeepSeek's multi-head latent attention.
struct LatentAttention {
  int q_rank = 0;  ///< 0 projects queries directly.
  int kv_rank = 0;
  int plain_dim = 0;
  int rotary_dim = 0;
  int value_dim = 0;
};

/// The shape of a decoder-only transformer.
struct Transformer {
  std::string name = "custom";
  std::optional<std::string> note;
  int layers = 0;
  int hidden = 0;
  int ffn_hidden = 0;
  int heads = 0;
  std::optional<int> kv_heads;
  std::optional<int> head_dim;
  int vocab = 0;
  bool gated_mlp = false;
  bool tied_embeddings = false;

  int experts = 0;
  int top_k = 0;
  std::optional<int> expert_ffn_hidden;
  int shared_experts = 0;
  int dense_layers = 0;
  std::optional<int> expert_node_limit;

  std::optional<LatentAttention> mla;
  std::optional<int> sliding_window;
  std::optional<int> sliding_layers;

  std::optional<Norm> norm;
  int norms_per_layer = 2;
  bool qk_norm = false;
  bool qkv_bias = false;
  bool output_bias = false;
  bool mlp_bias = false;
  bool router_bias = false;
  bool attention_sinks = false;
  int learned_positions = 0;
  bool scalar_head = false;  ///< It gives a value or a score, as critics and reward models do. Not a key.

  [[nodiscard]] int outputs() const { return scalar_head ? 1 : vocab; }

  [[nodiscard]] int key_heads() const { return mla ? heads : kv_heads.value_or(heads); }
  [[nodiscard]] int key_dim() const {
    return mla ? mla->plain_dim + mla->rotary_dim : head_dim.value_or(hidden / heads);
  }
  [[nodiscard]] int value_dim() const { return mla ? mla->value_dim : key_dim(); }
  [[nodiscard]] int expert_width() const { return expert_ffn_hidden.value_or(ffn_hidden); }
  [[nodiscard]] int expert_layers() const { return experts > 0 ? layers - dense_layers : 0; }
  [[nodiscard]] Norm norm_kind() const { return norm.value_or(gated_mlp ? Norm::rms : Norm::layer); }
};

/// Refuses a shape that contradicts itself.
void check(const Transformer& model);

/// Query-key pairs that causal attention visits in a sequence, averaged over the layers.
double attention_pairs(const Transformer& model, double length);

}  // namespace rehearse
