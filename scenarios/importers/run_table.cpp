#include "scenarios/importers/run_table.hpp"

#include <boost/algorithm/string/split.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "scenarios/document.hpp"
#include "scenarios/files/patterns.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/rl_row.hpp"
#include "scenarios/importers/run_fields.hpp"
#include "scenarios/importers/run_row.hpp"
#include "scenarios/importers/serving_row.hpp"
#include "scenarios/key_paths.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

using Pairs = std::vector<std::pair<const char*, const char*>>;

/// The training keys that each tag of the `variant` column sets.
const std::map<std::string, Pairs>& variant_tags() {
  static const std::map<std::string, Pairs> tags{
      {"4bit_base", {{"dtypes.frozen", "nf4"}}},
      {"a2a", {{"dispatch", "all-to-all"}}},
      {"activation_offload", {{"offload.activations", "1"}, {"offload.modules", "activation"}}},
      {"bf16_optimizer", {{"dtypes.moments", "bf16"}, {"dtypes.weights", "bf16"}}},
      {"compile", {{"compile", "true"}}},
      {"cp_all_to_all", {{"cp_mode", "all-to-all"}}},
      {"cuda_graphs", {{"cuda_graphs", "true"}}},
      {"deepep", {{"dispatch", "deepep"}}},
      {"dp_overlap", {{"dp_overlap", "true"}}},
      {"embedding_counts_as_layer", {{"embedding_counts_as_layer", "true"}}},
      {"ep_overlap", {{"ep_overlap", "true"}}},
      {"expandable_segments", {{"expandable_segments", "true"}}},
      {"expert_capacity_1", {{"expert_capacity", "1"}}},
      {"expert_loop", {{"expert_kernel", "loop"}}},
      {"forced_balance", {{"routing_skew", "0"}}},
      {"fp32_allreduce", {{"fp32_grad_reduce", "true"}}},
      {"fp32_grad_accum", {{"fp32_grad_accum", "true"}}},
      {"fp8_attention", {{"fp8_attention", "true"}}},
      {"fsdp_mp_default", {{"fp32_grad_reduce", "true"}}},
      {"fsdp_mp_pure", {{"fp32_grad_reduce", "false"}}},
      {"fused_rmsnorm", {{"fused_norm", "true"}}},
      {"fused_softmax", {{"fused_softmax", "true"}}},
      {"mtp", {{"mtp", "1"}}},
      {"no_mtp", {{"mtp", "0"}}},
      {"no_overlap",
       {{"dp_overlap", "false"}, {"tp_overlap", "false"}, {"pp_overlap", "false"}, {"ep_overlap", "false"}}},
      {"per_op_checkpoint", {{"selective", "per-op"}}},
      {"shard_within_node", {{"shard_size", "node"}}},
      {"tp_overlap", {{"tp_overlap", "true"}}},
  };
  return tags;
}

/// Keys that are columns. The others are blocks, or words that tables use for other things.
bool is_column(const KeyInfo& key) {
  constexpr auto kNotColumns = std::to_array<std::string_view>(
      {"base", "name", "note", "pool", "tokens", "stage_orders", "loss", "method"});
  const bool takes_a_cell = key.nested.empty() || key.accepts.starts_with("one of ");
  return key.name == "mla" || (takes_a_cell && std::ranges::count(kNotColumns, key.name) == 0);
}

std::vector<Node> split_cell(const Node& cell, std::string_view separators) {
  std::vector<std::string> parts;
  boost::split(parts, cell.text,
               [separators](char letter) { return separators.find(letter) != std::string_view::npos; });
  std::vector<Node> nodes;
  for (std::string& part : parts) {
    boost::trim(part);
    if (!part.empty()) nodes.push_back(Node::scalar(part, cell.place));
  }
  return nodes;
}

class TrainingRow : RunRow {
 public:
  using RunRow::RunRow;

  Node scenario() {
    Node document = Node::block(place);
    document.put("model", model());
    Node& training = document.put("training", columns_of(training_keys().keys()));
    if (const Node* layers = training.find("stage_layers"))
      training.put("stage_layers", Node::list(split_cell(*layers, "/"))).place = place;
    if (const Node* targets = training.find("lora_targets"))
      training.put("lora_targets", Node::list(split_cell(*targets, "/"))).place = place;
    if (const std::optional<Node> variant = word("variant")) {
      for (const Node& tag : split_cell(*variant, ";")) apply_tag(tag, document);
    }
    const Node* framework = training.find("framework");
    if (framework != nullptr && !catalogue.has(Shelf::frameworks, framework->text))
      declare_entry("frameworks", framework->text, document);
    document.put("cluster", cluster(nvl72_));
    return document;
  }

 private:
  [[nodiscard]] Node columns_of(const std::vector<KeyInfo>& keys) const {
    Node block = Node::block(place);
    for (const KeyInfo& key : keys) {
      if (const std::optional<Node> value = is_column(key) ? word(key.name) : std::nullopt)
        block.put(key.name, *value);
    }
    return block;
  }

  // With a whole shape in the columns, the model's name is only a label.
  [[nodiscard]] Node model() const {
    Node shape = columns_of(model_keys().keys());
    if (const std::optional<Node> name = cell("model")) {
      shape.put(shape.find("layers") != nullptr && shape.find("hidden") != nullptr ? "name" : "base", *name);
    }
    if (const Node* width = shape.find("expert_ffn_hidden");
        width != nullptr && parse_number(width->text) == 0)
      shape.erase("expert_ffn_hidden");
    if (const Node* mla = shape.find("mla")) {
      const std::vector<Node> widths = split_cell(*mla, "/");
      constexpr auto kKeys =
          std::to_array<const char*>({"q_rank", "kv_rank", "plain_dim", "rotary_dim", "value_dim"});
      if (widths.size() != kKeys.size()) codec::refuse_value(*mla, fmt::format("{}", fmt::join(kKeys, "/")));
      Node& block = shape.put("mla", Node::block(place));
      for (std::size_t index = 0; index < kKeys.size(); ++index) block.put(kKeys[index], widths[index]);
      shape.erase("head_dim");
    }
    return shape;
  }

  static void set(const Node& tag, const std::string& key, Node value, Node& training) {
    const Node* column = find_path(training, key);
    if (column != nullptr && column->place.key != tag.place.key)
      tag.refuse(fmt::format("{} sets {}, and so does that column; keep one", tag.quoted(), key));
    const std::size_t dot = key.find('.');
    if (dot != std::string::npos && training.find(key.substr(0, dot)) == nullptr)
      training.put(key.substr(0, dot), Node::block(tag.place));
    value.place = tag.place;
    (dot == std::string::npos ? training : *training.find(key.substr(0, dot)))
        .put(key.substr(dot + 1), std::move(value));
  }

  /// Tags for recomputation add up.
  static void recompute(const Node& tag, std::initializer_list<const char*> modules, Node& training) {
    const Node* earlier = training.find("selective");
    Node list = earlier != nullptr && earlier->is_list() ? *earlier : Node::list();
    for (const char* module : modules) list.children.push_back(Node::scalar(module, tag.place));
    set(tag, "selective", std::move(list), training);
  }

  /// A framework that has its own way to avoid whole logits keeps it.
  void chunk_loss(const Node& tag, Node& training) const {
    const Node* framework = training.find("framework");
    const bool known = framework != nullptr && catalogue.has(Shelf::frameworks, framework->text);
    const Node entry = known ? catalogue.entry(Shelf::frameworks, *framework) : Node::block();
    const Node* own = find_path(entry, "defaults.loss");
    if (own == nullptr || own->text != "chunked") set(tag, "loss", Node::scalar("fused"), training);
  }

  /// A table has no columns for such layers, so those of the usual hybrid stand in: three in four, with heads
  /// of 128 that together are twice as wide as the model.
  void make_hybrid(const Node& tag, Node& model) {
    const Node* hidden = model.find("hidden");
    if (hidden == nullptr) return;  // A named model knows its layers.
    const int key_heads = std::max(1, codec::Count{}.read(*hidden) / 128);
    const Node hybrid = parse_yaml(
        fmt::format("{{layer_pattern: LLLF, layer_kinds: [{{name: F}}, {{name: L, recurrent: "
                    "{{kind: gated-delta, heads: {}, key_heads: {}, key_dim: 128, value_dim: 128}}}}]}}",
                    2 * key_heads, key_heads),
        tag.place.file);
    model = overlay(hybrid, model);
    notes.emplace_back(
        "Three layers in four are taken to be gated delta attention, as in Qwen3-Next. Name the model to be "
        "exact.");
  }

  void apply_tag(const Node& tag, Node& document) {
    Node& training = *document.find("training");
    const std::string key = tag.text.substr(0, tag.text.find('='));
    if (const auto known = variant_tags().find(tag.text); known != variant_tags().end()) {
      for (const auto& [name, value] : known->second) set(tag, name, Node::scalar(value), training);
    } else if (key != tag.text &&
               std::ranges::count(training_keys().keys(), key.substr(0, key.find('.')), &KeyInfo::name) > 0) {
      const std::vector<Node> items =
          split_cell(Node::scalar(tag.text.substr(key.size() + 1), tag.place), "/");
      set(tag, key, items.size() > 1 ? Node::list(items) : Node::scalar(tag.text.substr(key.size() + 1)),
          training);
    } else if (tag.text == "recompute_norm_act") {
      recompute(tag, {"norm", "activation"}, training);
    } else if (tag.text == "recompute_moe") {
      recompute(tag, {"moe"}, training);
    } else if (tag.text == "chunked_loss") {
      chunk_loss(tag, training);
    } else if (tag.text == "linear_attention") {
      make_hybrid(tag, *document.find("model"));
    } else if (tag.text == "nvl72") {
      nvl72_ = true;
    } else if (tag.text == "mxfp8") {
      notes.emplace_back("MXFP8 is simulated as FP8.");
    } else {
      notes.push_back(fmt::format("The variant {} is unknown, and has no effect.", tag.quoted()));
    }
  }

  bool nvl72_ = false;
};

CellType cell_type_of(const KeyInfo& key) {
  if (key.accepts.starts_with("a whole number")) return CellType::whole;
  return key.accepts.starts_with("a number") ? CellType::number : CellType::other;
}

std::vector<Field> training_fields() {
  std::vector<Field> fields{
      {"variant", CellType::other}, {"scenario", CellType::other}, {"set", CellType::other}};
  for (const auto* keys : {&model_keys().keys(), &training_keys().keys()}) {
    for (const KeyInfo& key : *keys) {
      if (is_column(key)) fields.push_back({key.name, cell_type_of(key)});
    }
  }
  return fields;
}

std::vector<Field> fields_of_runs(RunKind kind) {
  if (kind == RunKind::serving) return run_fields(serving_fields(), kind);
  return run_fields(kind == RunKind::rl ? rl_fields() : training_fields(), kind);
}

/// Beside the columns of a run, `scenario` is only a label.
bool names_scenarios(const DataTable& table) { return table.has("scenario") && !table.has("gpu"); }

Node named_scenario(const DataTable& table, const DataTable::Row& row) {
  for (const Field& field : fields_of_runs(RunKind::training)) {
    const std::optional<Node> cell = table.cell(row, field.name);
    if (cell && !matches_any(field.name, "scenario set step_s peak_mem_* oom"))
      cell->refuse("the scenario decides this; leave the cell empty, and change keys in the column set");
  }
  const Node name = table.required(row, "scenario");
  std::error_code ignored;
  Node document = load_document(
      std::filesystem::exists(path_named_by(name), ignored) ? path_named_by(name).string() : name.text);
  for (const Node& setting : split_cell(table.cell(row, "set").value_or(Node()), ";"))
    apply_setting(document, setting.text);
  if (!has_steps(document))
    name.refuse("has no single step to predict; name a scenario of training, or of one RL run");
  document.place = {table.file(), row.line};
  return document;
}

void check_run_columns(const DataTable& table, RunKind kind) {
  using Names = std::vector<std::string>;
  if (names_scenarios(table)) return;
  Names needed{"gpu", "gpus", "seq_len", "global_batch", table.has("layers") ? "layers" : "model"};
  const char* needs = "training runs needs gpu, gpus, seq_len, global_batch, and model or its shape";
  if (kind == RunKind::rl) {
    needed = {"gpu", "gpus", "model", "prompts_per_step"};
    needs = "RL runs needs gpu, gpus, model and prompts_per_step";
  } else if (kind == RunKind::serving) {
    needed = {"gpu", "gpus", "model", "prompt_tokens", "output_tokens"};
    needs = "serving runs needs gpu, gpus, model, prompt_tokens and output_tokens";
  }
  for (const std::string& column : needed) {
    if (!table.has(column))
      throw InputError({table.file(), table.header().line},
                       fmt::format("there is no column '{}'; a table of {}", column, needs));
  }
}

}  // namespace

bool has_steps(const Node& document) {
  return document.find("training") != nullptr ||
         (document.find("rl") != nullptr && find_path(document, "rl.pipelines") == nullptr);
}

std::vector<std::string> run_table_landmarks() {
  return {"seq_len", "global_batch", "gpus", "num_gpus", "global_batch_size", "prompts_per_step", "scenario"};
}

RunKind kind_of_table(const DataTable& table) {
  const auto has_any = [&table](const char* patterns) {
    return std::ranges::any_of(table.columns(),
                               [=](const std::string& column) { return matches_any(column, patterns); });
  };
  if (has_any("prompts_per_step response_len_mean")) return RunKind::rl;
  const bool serves =
      has_any("output_tokens output_len* osl concurrency request_rate") && !has_any("global_batch* gbs");
  return serves ? RunKind::serving : RunKind::training;
}

DataTable as_run_table(DataTable table) {
  const RunKind kind = kind_of_table(table);
  table.recognise(fields_of_runs(kind));
  check_run_columns(table, kind);
  return table;
}

Notes note_unused_columns(const DataTable& table) {
  const std::vector<Field> fields = fields_of_runs(kind_of_table(table));
  constexpr auto kLabels =
      std::to_array<std::string_view>({"", "id", "source", "site", "tier", "assumed", "group", "notes",
                                       "steps_averaged", "status", "little", "flag", "logged_mfu", "path"});
  std::vector<std::string> others;
  std::ranges::copy_if(table.columns(), std::back_inserter(others), [&](const std::string& column) {
    return std::ranges::count(fields, column, &Field::name) == 0 &&
           std::ranges::count(kLabels, column) == 0 && !column.starts_with("predicted_") &&
           !column.ends_with("_s");
  });
  if (others.empty()) return {};
  return {fmt::format("These columns are not inputs, and have no effect: {}", fmt::join(others, ", "))};
}

Node scenario_of_row(const DataTable& table, const DataTable::Row& row, const Catalogue& catalogue,
                     Notes& notes) {
  if (names_scenarios(table)) return named_scenario(table, row);
  const RunKind kind = kind_of_table(table);
  if (kind == RunKind::rl) return rl_scenario_of(RunRow(table, row, catalogue, notes));
  if (kind == RunKind::serving) return serving_scenario_of(RunRow(table, row, catalogue, notes));
  return TrainingRow(table, row, catalogue, notes).scenario();
}

}  // namespace rehearse
