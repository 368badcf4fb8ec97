#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/megatron/megatron.hpp"
#include "scenarios/importers/model_guess.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::megatron {
namespace {

/// `--tokenizer-type` names only the code that loads the files, which may have any size.
int tokenizer_vocab(Draft& draft) {
  for (const char* name : {"tokenizer_model", "vocab_file", "merge_file"}) {
    const std::string path = draft.source.peek(name);
    if (path.empty() || path == "None") continue;
    const std::optional<int> vocab = match_tokenizer(draft.source.text(name));
    if (!vocab) break;
    draft.assume(fmt::format("A vocabulary of {} before padding is assumed for {}. Change that with --set "
                             "model.vocab=N.",
                             *vocab, model_name_in(path)),
                 "model.vocab");
    return *vocab;
  }
  draft.refuse_missing("--vocab-size, or the files of a tokenizer of known size", "model.vocab");
}

void add_vocab(Draft& draft) {
  if (draft.copy("model.vocab", "padded_vocab_size")) return;
  const std::optional<int> stated = draft.copy("model.vocab", "vocab_size");
  const int vocab =
      (stated ? *stated : tokenizer_vocab(draft)) + draft.source.count("vocab_extra_ids", 0).value_or(0);
  const int unit = checked_product(
      "model.vocab",
      {draft.source.count("make_vocab_size_divisible_by").value_or(128), draft.count("training.tp")});
  draft.put_count("model.vocab", (vocab + unit - 1) / unit * unit, "vocab_size");
}

int add_mlp(Draft& draft, int hidden) {
  SourceSettings& source = draft.source;
  const bool swiglu = source.flag("swiglu");
  const bool geglu = source.flag("quick_geglu");
  draft.put_flag("model.gated_mlp", swiglu || geglu);
  // A gated MLP keeps about the parameters of a plain one, in multiples of 64.
  return draft.copy_or("model.ffn_hidden", "ffn_hidden_size", swiglu ? hidden * 8 / 3 / 64 * 64 : 4 * hidden);
}

void add_heads(Draft& draft) {
  SourceSettings& source = draft.source;
  if (source.flag("multi_latent_attention")) {
    draft.copy("model.mla.q_rank", "q_lora_rank", 0);
    draft.copy_or("model.mla.kv_rank", "kv_lora_rank", 32);
    draft.copy_or("model.mla.plain_dim", "qk_head_dim", 128);
    draft.copy_or("model.mla.rotary_dim", "qk_pos_emb_head_dim", 64);
    draft.copy_or("model.mla.value_dim", "v_head_dim", 128);
    return;
  }
  if (source.flag("group_query_attention")) {
    draft.copy_or("model.kv_heads", "num_query_groups", 1);
  } else if (source.has("num_key_value_heads")) {
    draft.copy("model.kv_heads", "num_key_value_heads");
  } else if (!source.has_defaults) {
    source.leave_out("num_query_groups", "Megatron ignores it without --group-query-attention");
  }
  draft.copy("model.head_dim", "kv_channels");
  if (source.flag("qk_layernorm")) draft.put_flag("model.qk_norm", true);
  if (source.text("softmax_type") == "learnable") draft.put_flag("model.attention_sinks", true);
}

/// A 1 for each layer that the setting selects. A number N selects the first of every N.
std::string layer_pattern(SourceSettings& source, const std::string& name, int layers) {
  const Node* value = source.find(name);
  if (value != nullptr && !parse_number(value->text)) {
    std::string pattern = expand_pattern(*value, "01");
    if (std::ssize(pattern) != layers)
      value->refuse(fmt::format("covers {} layers; it must cover the model's {}", pattern.size(), layers));
    return pattern;
  }
  const int period = source.count(name).value_or(1);
  std::string pattern(layers, '0');
  for (int layer = 0; layer < layers; layer += period) pattern[layer] = '1';
  return pattern;
}

void add_window(Draft& draft, int layers) {
  SourceSettings& source = draft.source;
  const Node* window = source.find("window_size");
  if (window == nullptr) return;
  Node before = *window;
  std::erase_if(before.text, [](char letter) { return letter == '(' || letter == '['; });
  before.text = before.text.substr(0, before.text.find_first_of(", "));
  if (before.text == "-1") return;
  draft.put_count("model.sliding_window", codec::Count{0, 1 << 26}.read(before) + 1, "window_size");
  const Node* skip = source.find("window_attn_skip_freq");
  if (skip == nullptr) return;
  const auto sliding = parse_number(skip->text)
                           ? layers - layers / *source.count("window_attn_skip_freq")
                           : std::ranges::count(layer_pattern(source, "window_attn_skip_freq", layers), '1');
  draft.put_count("model.sliding_layers", static_cast<int>(sliding), "window_attn_skip_freq");
}

void add_shared_experts(Draft& draft, int expert_width) {
  const std::string name = "moe_shared_expert_intermediate_size";
  const int width = draft.source.count(name, 0).value_or(0);
  if (width == 0) return;
  const int count = std::max(1, (width + expert_width / 2) / expert_width);
  draft.put_count("model.shared_experts", count, name);
  if (width % expert_width != 0)
    draft.source.leave_out(name, fmt::format("rounded to {} x {}", count, expert_width));
}

void add_experts(Draft& draft, int layers, int ffn_hidden) {
  SourceSettings& source = draft.source;
  if (is_fork(source)) return add_fork_experts(draft, layers);
  const bool dense_model = matches_any(source.peek("num_experts"), "0 1 [[]1]");
  if (dense_model || !draft.copy("model.experts", "num_experts")) return source.skip("num_experts moe_*");
  draft.copy_or("model.top_k", "moe_router_topk", 2);
  add_shared_experts(draft, draft.copy_or("model.expert_ffn_hidden", "moe_ffn_hidden_size", ffn_hidden));
  const std::string pattern = layer_pattern(source, "moe_layer_freq", layers);
  const auto dense = static_cast<int>(std::ranges::count(pattern, '0'));
  if (dense > 0) draft.put_count("model.dense_layers", dense, "moe_layer_freq");
  if (!std::ranges::is_sorted(pattern)) source.leave_out("moe_layer_freq", "the dense layers are put first");
  draft.copy("model.expert_node_limit", "moe_router_group_topk");
  if (source.flag("moe_router_enable_expert_bias")) draft.put_flag("model.router_bias", true);
}

void add_small_weights(Draft& draft) {
  SourceSettings& source = draft.source;
  draft.put_flag("model.tied_embeddings", !source.flag("untie_embeddings_and_output_weights"));
  const bool rms = boost::to_lower_copy(source.text("normalization")) == "rmsnorm";
  draft.put_text("model.norm", rms ? "rms" : "layer");
  const bool biases = source.flag("add_bias_linear", true);
  if (source.flag("add_qkv_bias") || biases) draft.put_flag("model.qkv_bias", true);
  if (biases) draft.put_flag("model.output_bias", true);
  if (biases) draft.put_flag("model.mlp_bias", true);
  const bool learned = source.text("position_embedding_type", "learned_absolute").ends_with("absolute");
  if (learned && !source.flag("use_rotary_position_embeddings") &&
      source.flag("add_position_embedding", true))
    draft.copy_or("model.learned_positions", "max_position_embeddings", draft.count("training.seq_len"));
}

}  // namespace

void translate_model(Draft& draft) {
  if (draft.given("model") != nullptr || draft.given("model.base") != nullptr) {
    draft.assume("The model is the one that --set names; the file's shape is not read.");
    draft.source.skip(
        "num_layers hidden_size ffn_hidden_size num_attention_heads kv_channels swiglu quick_geglu *query* "
        "multi_latent_attention qk_layernorm softmax_type window_* num_experts untie_* normalization add_* "
        "num_key_value_heads moe_ffn_* moe_shared_expert_intermediate_size moe_layer_freq moe_router_*topk "
        "moe_router_enable_expert_bias");
    return;
  }
  const int layers = draft.copy_required("model.layers", "num_layers");
  const int hidden = draft.copy_required("model.hidden", "hidden_size");
  draft.copy_required("model.heads", "num_attention_heads");
  const int ffn_hidden = add_mlp(draft, hidden);
  add_heads(draft);
  add_vocab(draft);
  add_small_weights(draft);
  add_window(draft, layers);
  add_experts(draft, layers, std::max(1, ffn_hidden));
}

}  // namespace rehearse::megatron
