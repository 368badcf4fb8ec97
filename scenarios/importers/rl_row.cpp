#include "scenarios/importers/rl_row.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "models/inference/served_model.hpp"
#include "scenarios/importers/source_settings.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/references.hpp"

namespace rehearse {
namespace {

/// Columns that are keys of `rl` under another name.
constexpr auto kKeysOfColumns = std::to_array<std::pair<const char*, const char*>>({
    {"framework", "framework"},
    {"framework_version", "framework_version"},
    {"algorithm", "algorithm"},
    {"placement", "placement"},
    {"mode", "mode"},
    {"partial_rollout", "partial_rollout"},
    {"prompts_per_step", "prompts_per_step"},
    {"rollouts_per_prompt", "rollouts_per_prompt"},
    {"mini_batch", "mini_batch"},
    {"prompt_len_mean", "prompt_tokens"},
    {"response_len_mean", "response_tokens.mean"},
    {"response_len_max", "response_tokens.longest"},
    {"response_cap", "response_tokens.cap"},
    {"clip_ratio", "response_tokens.capped_share"},
    {"rollout_engine", "rollout.engine"},
    {"rollout_tp", "rollout.tp"},
    {"rollout_ep", "rollout.ep"},
    {"gpu_mem_util", "rollout.gpu_mem_util"},
    {"max_num_seqs", "rollout.max_sequences"},
    {"enforce_eager", "rollout.enforce_eager"},
    {"precision", "rollout.precision"},
    {"precision", "train.precision"},
    {"train_tp", "train.tp"},
    {"train_pp", "train.pp"},
    {"train_sp", "train.cp"},
    {"train_ep", "train.ep"},
    {"lora_rank", "train.lora_rank"},
    {"micro_batch_seqs_per_gpu", "train.micro_batch"},
    {"micro_batch_tokens", "train.micro_batch_tokens"},
    {"param_offload", "idle_offload.parameters"},
    {"optimizer_offload", "idle_offload.optimizer"},
    {"use_reference", "use_reference"},
    {"gen_prompts_per_round", "budget.dapo.round_prompts"},
    {"ref_offload", "idle_offload.frozen"},
});

class RlRow {
 public:
  explicit RlRow(const RunRow& row) : row_(row), document_(Node::block(row.place)) {}

  Node scenario() && {
    document_.put("model", row_.required("model"));
    const std::string gpu = row_.required("gpu").text;
    document_.put("cluster", row_.cluster(gpu.starts_with("gb2") || gpu.starts_with("gb3")));
    document_.put("rl", Node::block(row_.place));
    for (const auto& [column, key] : kKeysOfColumns) {
      if (const std::optional<Node> cell = row_.word(column)) put(key, *cell);
    }
    settle_names();
    settle_engine();
    settle_trainer();
    settle_lengths();
    settle_tools();
    settle_staleness();
    settle_gpus();
    settle_steps();
    return std::move(document_);
  }

 private:
  void put(const std::string& key, Node value) {
    Node* block = document_.find("rl");
    std::size_t start = 0;
    for (std::size_t dot = key.find('.'); dot != std::string::npos; dot = key.find('.', start = dot + 1)) {
      const std::string name = key.substr(start, dot - start);
      block = block->find(name) != nullptr ? block->find(name) : &block->put(name, Node::block(row_.place));
    }
    block->put(key.substr(start), std::move(value));
  }
  void put(const std::string& key, const std::string& text) { put(key, Node::scalar(text, row_.place)); }
  void put(const std::string& key, double number) { put(key, fmt::format("{}", number)); }

  [[nodiscard]] const Node* find(const std::string& key) const { return find_path(document_, "rl." + key); }
  [[nodiscard]] std::string text(const std::string& key) const {
    return find(key) != nullptr ? find(key)->text : "";
  }
  [[nodiscard]] double number(const std::string& key) const { return codec::Number{0, 1e9}.read(*find(key)); }
  [[nodiscard]] std::optional<bool> flag(const char* column) const {
    const std::optional<Node> cell = row_.word(column);
    return cell ? std::optional(codec::Flag::read(*cell)) : std::nullopt;
  }

  void assume(const std::string& key, double value, std::string_view what) {
    if (find(key) != nullptr) return;
    put(key, value);
    row_.notes.push_back(fmt::format("{} is not given, and is assumed to be {}.", what, value));
  }

  void settle_names() {
    const std::string framework = text("framework");
    if (!framework.empty() && !row_.catalogue.has(Shelf::frameworks, framework))
      declare_entry("rl", framework, document_);
    if (find("budget") != nullptr) put("budget.policy", "dapo");
    const std::string algorithm =
        boost::replace_all_copy(boost::replace_all_copy(text("algorithm"), "_plus_plus", "++"), "_", "-");
    if (algorithm.empty()) return;
    if (algorithm == "gae") return put("algorithm", "ppo");  // verl names it by its advantage estimator.
    const bool known = std::ranges::count(algorithms(), algorithm, &Algorithm::name) > 0;
    if (!known)
      row_.notes.push_back(
          fmt::format("The algorithm '{}' is unknown, and is simulated as grpo.", algorithm));
    put("algorithm", known ? algorithm : "grpo");
  }

  // verl passes its own limits to the engine, whatever the GPU. These are those of its releases before 0.9.
  void settle_engine() {
    if (text("framework") != "verl") return;
    if (find("rollout.max_sequences") == nullptr) put("rollout.max_sequences", 1024);
    put("rollout.max_batched_tokens", 8192);
  }

  void settle_backend(const Node& backend) {
    static_cast<void>(codec::Word{{"megatron", "fsdp", "fsdp2", "dtensor", "deepspeed"}}.index(backend));
    const bool megatron = backend.text == "megatron";
    const bool deepspeed = backend.text == "deepspeed";
    const std::string framework = text("framework");
    std::string name = megatron ? "megatron-core" : "pytorch-fsdp";
    if (framework == "verl") name = megatron ? "verl-megatron" : "verl";
    if (framework == "nemo-rl") name = megatron ? "nemo-rl" : "nemo-rl-dtensor";
    if (megatron ? framework == "slime" : matches_any(framework, deepspeed ? "openrlhf" : "areal trl"))
      name = framework;
    put("train.framework", name);
    if (name == "trl" || name == "openrlhf") put("train.zero", 3);
  }

  void settle_trainer() {
    if (const std::optional<Node> backend = row_.word("train_backend")) settle_backend(*backend);
    if (const std::optional<Node> size = row_.word("fsdp_size"); size && size->text != "-1")
      put("train.shard_size", *size);
    if (flag("remove_padding") == true && find("train.micro_batch") != nullptr) put("train.padding", "none");
    if (const std::optional<bool> checkpoints = flag("grad_checkpointing"))
      put("train.recompute", *checkpoints ? "full" : "none");
    if (flag("remove_padding").value_or(true)) return;
    put("train.padding", "cap");
    assume("train.micro_batch", 4, "The number of sequences in a padded micro-batch");
  }

  // Maths runs of 7B models average some 1,500 tokens, and a few of their responses repeat until the cap.
  void settle_lengths() {
    assume("prompts_per_step", 1024, "prompts_per_step");
    assume("prompt_tokens", 150, "prompt_len_mean");
    if (find("response_tokens.mean") == nullptr) {
      assume("response_tokens.cap", 8192, "response_cap");
      assume("response_tokens.mean", std::min(1500.0, std::ceil(number("response_tokens.cap") / 3)),
             "response_len_mean, which decides the time,");
      if (find("response_tokens.longest") == nullptr)
        assume("response_tokens.capped_share", 0.001, "clip_ratio");
    }
    assume("response_tokens.cap",
           std::ceil(find("response_tokens.longest") != nullptr ? number("response_tokens.longest")
                                                                : 4 * number("response_tokens.mean")),
           "response_cap");
    const double without_prompt = std::floor(number("response_tokens.cap") - number("prompt_tokens"));
    if (text("framework") == "nemo-rl" && find("response_tokens.longest") == nullptr &&
        without_prompt >= number("response_tokens.mean"))
      put("response_tokens.cap", without_prompt);
  }

  // verl counts the prompt, each generation and each tool's answer as a message.
  void settle_tools() {
    const std::optional<Node> messages = row_.word("turns_mean");
    const std::optional<Node> time = row_.word("tool_s_mean");
    const double in_tools = time ? codec::Number{0, 1e6}.read(*time) : 0;
    const double calls =
        messages ? codec::Number{1, 8192}.read(*messages) / 2 - 1 : std::ceil(std::min(1.0, in_tools));
    if (calls <= 0 && in_tools > 0)
      time->refuse("is a time in tools, but turns_mean says that none is called; it is 2 without tools");
    if (calls <= 0) return;
    put("agent.turns", 1 + calls);
    put("agent.tool_time", fmt::format("{} s", in_tools / calls));
    row_.notes.emplace_back(
        "A row does not say how much of a response came from tools, so all counts as generated.");
  }

  // verl's asynchronous trainer counts staleness in batches, and takes log-probabilities from its engines.
  void settle_staleness() {
    const bool async = text("mode") == "async";
    const bool verl = text("framework") == "verl";
    if (async && verl) put("old_log_probs", "false");
    const std::optional<Node> staleness = row_.word("staleness");
    if (!staleness) return;
    const double value = codec::Number{0, 1024}.read(*staleness);
    const bool share = async && (verl || value != std::floor(value));
    if (share || value > 0 || text("mode") != "sync") put(share ? "lookahead" : "staleness", *staleness);
  }

  void settle_gpus() {
    const Node all = row_.required("gpus");
    const std::optional<Node> train = row_.word("train_gpus");
    const std::optional<Node> rollout = row_.word("rollout_gpus");
    const bool split =
        text("placement").empty() ? train && train->text != all.text : text("placement") != "colocated";
    for (const std::optional<Node>& own : {train, rollout}) {
      if (!split && own && parse_number(own->text) != parse_number(all.text))
        own->refuse(fmt::format(
            "got {}, but colocated roles share all {} GPUs; leave this empty, or use placement disaggregated",
            own->text, all.text));
    }
    if (!split) put("gpus", all);
    if (split && train) put("train.gpus", *train);
    if (split && rollout) put("rollout.gpus", *rollout);
    settle_experts(codec::Count{1, kMostGpus}.read(split && train ? *train : all));
    if (find("rollout.tp") == nullptr)
      assume("rollout.tp", usual_tp(split && rollout ? *rollout : all), "rollout_tp");
  }

  /// A recipe's degree may be that of a larger run.
  void settle_experts(int gpus) {
    const double stage = gpus / (find("train.pp") != nullptr ? std::max(1.0, number("train.pp")) : 1);
    if (find("train.ep") == nullptr || number("train.ep") <= stage || stage != std::floor(stage)) return;
    row_.notes.push_back(
        fmt::format("train_ep is more than the GPUs of a stage, and is taken as {}.", stage));
    put("train.ep", stage);
  }

  /// verl's default of 2, or what leaves room for a cache.
  [[nodiscard]] int usual_tp(const Node& gpus) const {
    const int count = codec::Count{1, kMostGpus}.read(gpus);
    const Bytes memory = gpu_keys().read(expand_gpu(row_.required("gpu"), row_.catalogue)).memory;
    const ServedModel model{model_keys().read(expand_model(row_.required("model"), row_.catalogue))};
    int tp = 1;
    const auto more = [&] {
      return (tp == 1 && text("framework") == "verl") || model.weights({.tp = tp}) > 0.5 * memory;
    };
    while (more() && count % (2 * tp) == 0 && model.shape.heads % (2 * tp) == 0) tp *= 2;
    return tp;
  }

  void settle_steps() {
    constexpr double kEnoughPrompts = 400;
    const double enough =
        std::clamp(std::ceil(kEnoughPrompts / std::max(1.0, number("prompts_per_step"))), 2.0, 16.0);
    if (text("mode").empty() || text("mode") == "sync") return put("steps", enough);
    const char* ahead = find("lookahead") != nullptr ? "lookahead" : "staleness";
    const double period = 1 + (find(ahead) != nullptr ? std::ceil(number(ahead)) : 1);
    put("steps", period * (1 + std::max(3.0, std::ceil(enough / period))));
  }

  const RunRow& row_;
  Node document_;
};

}  // namespace

std::vector<Field> rl_fields() {
  std::vector<std::string> columns{"train_gpus",    "rollout_gpus",       "staleness",
                                   "train_backend", "grad_checkpointing", "remove_padding",
                                   "fsdp_size",     "turns_mean",         "tool_s_mean"};
  for (const auto& [column, key] : kKeysOfColumns) columns.emplace_back(column);
  std::vector<Field> fields;
  for (const std::string& column : columns) {
    Field& field = fields.emplace_back(Field{column, CellType::other});
    if (matches_any(column, "*_gpus *_per_* *_[tpse]p *_rank *_cap *_tokens mini_batch"))
      field.type = CellType::whole;
    if (matches_any(column, "*_len_* *_ratio *_util *_mean staleness")) field.type = CellType::number;
  }
  return fields;
}

Node rl_scenario_of(const RunRow& row) { return RlRow(row).scenario(); }

}  // namespace rehearse
