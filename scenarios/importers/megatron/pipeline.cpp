#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/megatron/megatron.hpp"

namespace rehearse::megatron {
namespace {

constexpr int kMostStages = 4096;

/// A layout lists every part, with a `t` for each layer. Returns the parts of a stage.
int add_layout(Draft& draft, const Node& layout, int pp) {
  std::vector<int> parts{0};
  for (const char letter : expand_pattern(layout, "EtmL|")) {
    if (letter == '|') parts.push_back(0);
    if (letter == 't') ++parts.back();
  }
  if (parts.size() % pp != 0)
    layout.refuse(fmt::format("has {} parts; that must be a multiple of the {} stages", parts.size(), pp));
  draft.put_counts("training.stage_layers", parts, "pipeline_model_parallel_layout");
  return static_cast<int>(parts.size()) / pp;
}

int virtual_stages(Draft& draft, int slots, int pp) {
  const std::string key = "training.virtual_stages";
  if (const auto stated = draft.copy(key, "virtual_pipeline_model_parallel_size")) return *stated;
  if (const auto stated = draft.copy(key, "num_virtual_stages_per_pipeline_rank")) return *stated;
  const std::string name = "num_layers_per_virtual_pipeline_stage";
  const Node* value = draft.source.find(name, key);
  if (value == nullptr) return 1;
  const int round = checked_product(key, {pp, *draft.source.count(name)});
  if (slots % round != 0) {
    value->refuse(fmt::format("got {}, which does not divide the {} layers over {} stages; use a divisor",
                              value->quoted(), slots, pp));
  }
  return slots / round;
}

/// Returns the parts of a stage.
int split_layers(Draft& draft, int pp) {
  SourceSettings& source = draft.source;
  if (const Node* layout = source.find("pipeline_model_parallel_layout"))
    return add_layout(draft, *layout, pp);
  const int embedding = source.flag("account_for_embedding_in_pipeline_split") ? 1 : 0;
  const int loss = source.flag("account_for_loss_in_pipeline_split") ? 1 : 0;
  const int slots = draft.layers() + embedding + loss;
  const int rounds = virtual_stages(draft, slots, pp);
  const bool uneven = put_uneven_ends(draft, "training", "decoder_first_pipeline_num_layers",
                                      "decoder_last_pipeline_num_layers");
  if (uneven || embedding + loss == 0) return rounds;
  if (embedding == loss) {
    draft.put_flag("training.embedding_counts_as_layer", true);
    return rounds;
  }
  const int count = std::min(slots, checked_product("training.virtual_stages", {pp, rounds}));
  std::vector<int> parts(count, slots / count);
  parts.front() -= embedding;
  parts.back() -= loss;
  draft.put_counts(
      "training.stage_layers", parts,
      loss == 1 ? "account_for_loss_in_pipeline_split" : "account_for_embedding_in_pipeline_split");
  return rounds;
}

}  // namespace

bool put_uneven_ends(Draft& draft, const std::string& block, const std::string& of_first,
                     const std::string& of_last) {
  const int pp = std::min(draft.count(block + ".pp"), kMostStages);
  if (pp == 1) {
    draft.source.skip(of_first + " " + of_last);
    return false;
  }
  const std::optional<int> first = draft.source.count(of_first, 0);
  const std::optional<int> last = draft.source.count(of_last, 0);
  if (!first && !last) return false;
  const int others = std::max(1, pp - (first ? 1 : 0) - (last ? 1 : 0));
  std::vector<int> stages(pp, (draft.layers() - first.value_or(0) - last.value_or(0)) / others);
  if (first) stages.front() = *first;
  if (last) stages.back() = *last;
  draft.put_counts(block + ".stage_layers", stages, first ? of_first : of_last);
  return true;
}

void translate_pipeline(Draft& draft) {
  const int pp = draft.count("training.pp");
  if (pp > 1) {
    const int rounds = split_layers(draft, std::min(pp, kMostStages));
    draft.put_count("training.virtual_stages", rounds, "num_layers_per_virtual_pipeline_stage");
    // Only the interleaved schedule sends without waiting.
    draft.put_flag("training.pp_overlap", draft.source.flag("overlap_p2p_comm", true) && rounds > 1);
  }
  draft.source.skip("*virtual* decoder_*_pipeline_num_layers account_for_* *_layout overlap_p2p_comm");
}

}  // namespace rehearse::megatron
