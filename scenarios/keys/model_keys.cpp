#include "scenarios/keys/keys.hpp"

namespace rehearse {

using namespace codec;

// clang-format off
const Section<Transformer>& model_keys() {
  using L = LatentAttention;
  using T = Transformer;
  constexpr int kMostLayers = 4096;
  constexpr int kWidest = 1 << 20;
  static const Section<L> mla({
    key("q_rank", &L::q_rank, Count{0, kWidest}, "Width of the compressed queries; 0 if they are not compressed."),
    required_key("kv_rank", &L::kv_rank, Count{1, kWidest}, "Width of the compressed keys and values."),
    required_key("plain_dim", &L::plain_dim, Count{1, 4096}, "A key's width without rotary embedding."),
    required_key("rotary_dim", &L::rotary_dim, Count{0, 4096}, "A key's width with it."),
    required_key("value_dim", &L::value_dim, Count{1, 4096}, "A value's width."),
  });
  static const Section<T> keys({
    shorthand_key<T>("base", "a model of the catalogue, or a path", "The shape that the other keys change."),
    key("name", &T::name, Text{}, "Shown in results."),
    key("note", &T::note, Text{"a sentence"}, "Repeated in the notes of results."),
    required_key("layers", &T::layers, Count{1, kMostLayers}, "Transformer layers."),
    required_key("hidden", &T::hidden, Count{1, kWidest}, "Width of the residual stream."),
    required_key("ffn_hidden", &T::ffn_hidden, Count{1, kWidest}, "Width of a dense MLP."),
    required_key("heads", &T::heads, Count{1, 4096}, "Query heads."),
    key("kv_heads", &T::kv_heads, Count{1, 4096}, "Key-value heads. Default: `heads`."),
    key("head_dim", &T::head_dim, Count{1, 4096}, "Default: `hidden / heads`."),
    required_key("vocab", &T::vocab, Count{1, 1 << 24}, "Vocabulary size."),
    key("gated_mlp", &T::gated_mlp, Flag{}, "Three matrices, as in SwiGLU, not two."),
    key("tied_embeddings", &T::tied_embeddings, Flag{}, "The head uses the embedding's weights."),
    key("experts", &T::experts, Count{0, 1 << 16}, "Routed experts in a layer; 0 for a dense model."),
    key("top_k", &T::top_k, Count{0, 1 << 16}, "Experts that each token goes to."),
    key("expert_ffn_hidden", &T::expert_ffn_hidden, Count{1, kWidest}, "Width of an expert. Default: `ffn_hidden`."),
    key("shared_experts", &T::shared_experts, Count{0, 1024}, "Experts that every token meets, in units of `expert_ffn_hidden`."),
    key("dense_layers", &T::dense_layers, Count{0, kMostLayers}, "First layers that have a dense MLP in place of experts."),
    key("expert_node_limit", &T::expert_node_limit, Count{1, 1024}, "The most nodes that a token is routed to. DeepEP dispatch gains from it."),
    key("mla", &T::mla, mla, "Multi-head latent attention."),
    key("sliding_window", &T::sliding_window, Count{1, 1 << 26}, "Tokens that a query can see in the sliding layers."),
    key("sliding_layers", &T::sliding_layers, Count{0, kMostLayers}, "Layers with that window, spread evenly. Default: all."),
    key("norm", &T::norm, Choice<Norm>{}, "Default: `rms` with a gated MLP, else `layer`."),
    key("norms_per_layer", &T::norms_per_layer, Count{1, 8}, "Norms over the residual stream's width."),
    key("qk_norm", &T::qk_norm, Flag{}, "Queries and keys are normalised for each head."),
    key("qkv_bias", &T::qkv_bias, Flag{}, "Biases in the query, key and value projections."),
    key("output_bias", &T::output_bias, Flag{}, "A bias in attention's output projection."),
    key("mlp_bias", &T::mlp_bias, Flag{}, "Biases in MLPs and experts."),
    key("router_bias", &T::router_bias, Flag{}, "A bias for each expert in the router."),
    key("attention_sinks", &T::attention_sinks, Flag{}, "A learned sink for each head."),
    key("learned_positions", &T::learned_positions, Count{0, 1 << 24}, "Rows of a learned position embedding."),
  });
  return keys;
}
// clang-format on

}  // namespace rehearse
