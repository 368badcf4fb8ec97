#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <array>

#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/torchtitan/torchtitan.hpp"

namespace rehearse::torchtitan {
namespace {

struct Flavor {
  std::string_view name;
  std::string_view model;  ///< YAML.
};

// clang-format off
constexpr auto kFlavors = std::to_array<Flavor>({
  {"llama2 7b", "llama-2-7b"},
  {"llama2 13b", "llama-2-13b"},
  {"llama2 70b", "llama-2-70b"},
  {"llama3 debugmodel", "{layers: 6, hidden: 256, ffn_hidden: 768, heads: 16, vocab: 2048, gated_mlp: true}"},
  {"llama3 8b", "llama-3.1-8b"},
  {"llama3 70b", "llama-3.1-70b"},
  {"llama3 405b", "llama-3.1-405b"},
  {"llama4 17bx16e", "{base: llama-3-8b, layers: 48, hidden: 5120, ffn_hidden: 16384, heads: 40, vocab: 202048, experts: 16, top_k: 1, expert_ffn_hidden: 8192, shared_experts: 1}"},
  {"llama4 17bx128e", "{base: llama-3-8b, layers: 48, hidden: 5120, ffn_hidden: 16384, heads: 40, vocab: 202048, experts: 128, top_k: 1, expert_ffn_hidden: 8192, shared_experts: 1, dense_layers: 24}"},
  {"qwen3 0.6b", "{base: qwen3-8b, layers: 28, hidden: 1024, ffn_hidden: 3072, heads: 16, tied_embeddings: true}"},
  {"qwen3 1.7b", "{base: qwen3-8b, layers: 28, hidden: 2048, ffn_hidden: 6144, heads: 16, tied_embeddings: true}"},
  {"qwen3 4b", "{base: qwen3-8b, hidden: 2560, ffn_hidden: 9728, tied_embeddings: true}"},
  {"qwen3 8b", "qwen3-8b"},
  {"qwen3 14b", "{base: qwen3-8b, layers: 40, hidden: 5120, ffn_hidden: 17408, heads: 40}"},
  {"qwen3 32b", "qwen3-32b"},
  {"qwen3 30b-a3b", "qwen3-30b-a3b"},
  {"qwen3 235b-a22b", "qwen3-235b-a22b"},
  {"deepseek_v3 16b", "{layers: 27, hidden: 2048, ffn_hidden: 10944, heads: 16, vocab: 102400, gated_mlp: true, experts: 64, top_k: 6, expert_ffn_hidden: 1408, shared_experts: 2, dense_layers: 1, mla: {kv_rank: 512, plain_dim: 128, rotary_dim: 64, value_dim: 128}}"},
  {"deepseek_v3 236b", "{base: deepseek-v3, layers: 60, hidden: 5120, ffn_hidden: 12288, vocab: 102400, experts: 160, top_k: 6, expert_ffn_hidden: 1536, shared_experts: 2, dense_layers: 1, expert_node_limit: 3}"},
  {"deepseek_v3 671b", "deepseek-v3"},
  {"gpt_oss 20b", "gpt-oss-20b"},
  {"gpt_oss 120b", "gpt-oss-120b"},
});
// clang-format on

}  // namespace

void translate_model(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string name = source.text("model.name", "llama3");
  const std::string flavor = source.text("model.flavor", "debugmodel");
  if (draft.given("model") != nullptr || draft.given("model.base") != nullptr) return;
  const std::string wanted = boost::to_lower_copy(name + " " + flavor);
  std::vector<std::string> known;
  for (const Flavor& row : kFlavors) {
    known.emplace_back(row.name);
    // An ending such as `_flex` changes only the attention's mask.
    const bool masked =
        wanted.starts_with(row.name) &&
        matches_any(wanted.substr(row.name.size()), "_flex _flex_attn _varlen _varlen_attn _irope");
    if (wanted != row.name && !masked) continue;
    if (masked) source.leave_out("model.flavor", "attention is simulated over whole sequences");
    return draft.put("model", parse_yaml(std::string(row.model), ""), "model.flavor");
  }
  if (draft.given("model.layers") != nullptr) return;
  throw InputError(
      source.place_of("model.flavor"),
      fmt::format("the shape of {} is not known; add --set model=NAME or the path of a config.json, "
                  "or use one of {}",
                  Node::scalar(name + " " + flavor).quoted(), fmt::join(known, ", ")));
}

}  // namespace rehearse::torchtitan
