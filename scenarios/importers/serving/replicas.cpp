#include <boost/algorithm/string.hpp>
#include <fmt/format.h>

#include "scenarios/files/patterns.hpp"
#include "scenarios/files/yaml.hpp"
#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/model_guess.hpp"
#include "scenarios/importers/rl/roles.hpp"
#include "scenarios/importers/serving/serving.hpp"

namespace rehearse::serving {
namespace {

std::string key_of(const char* name) { return std::string("serving.replicas.") + name; }

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {"requests are limited only by the KV cache", "max-model-len context-length"},
    {"list prefill and decode replicas in serving.replicas, each with its role",
     "disaggregation-mode=null kv-transfer-config"},
    {"only the command is read", "config"},
    {"kernels have the engine's usual speed",
     "attention-backend compilation-config enable-torch-compile moe-runner-backend"},
    {"it has no key",
     "enable-lora cpu-offload-gb=0 decode-context-parallel-size=1 long-prefill-token-threshold=0 "
     "num-scheduler-steps=1 schedule-policy=fcfs schedule-conservativeness=1 scheduling-policy=fcfs "
     "max-prefill-tokens=16384 api-server-count=1 hicache-storage-backend hicache-ratio stream-interval=1"},
});

/// A member of a flag whose value is JSON, or of the same flag with a dotted name.
std::optional<std::string> member_of(SourceSettings& source, const std::string& flag,
                                     const std::string& member) {
  if (const Node* own = source.find(flag + "." + boost::replace_all_copy(member, "_", "-"))) return own->text;
  const Node* json = source.find(flag);
  if (json == nullptr) return std::nullopt;
  const Node block = parse_yaml(json->text, json->place.file);
  const Node* value = block.is_block() ? block.find(member) : nullptr;
  return value != nullptr ? std::optional(value->text) : std::nullopt;
}

// vLLM's data-parallel ranks are replicas of a dense model, and attention groups of one with experts.
// SGLang's tensor-parallel size counts all GPUs of a stage, also under data-parallel attention.
int put_layout(Draft& draft, bool sglang) {
  SourceSettings& source = draft.source;
  const bool experts = draft.model().experts > 0;
  const int size = source.count("tensor-parallel-size").value_or(1);
  const int dp = source.count("data-parallel-size").value_or(1);
  const bool grouped = dp > 1 && (sglang ? source.flag("enable-dp-attention") : experts);
  if (sglang && grouped && size % dp != 0)
    source.find("data-parallel-size")->refuse("must divide the tensor-parallel size");
  draft.put_count(key_of("tp"), sglang && grouped ? size / dp : size, "tensor-parallel-size");
  if (grouped) draft.put_count(key_of("attention_dp"), dp, "data-parallel-size");
  draft.copy(key_of("pp"), "pipeline-parallel-size");
  const int stage =
      checked_product(key_of("gpus"), {draft.count(key_of("tp")), draft.count(key_of("attention_dp"))});
  const std::string backend = source.text(sglang ? "moe-a2a-backend" : "all2all-backend", "none");
  const bool deepep = matches_any(backend, "deepep* pplx mooncake") || source.flag("enable-deepep-moe");
  if (experts &&
      (source.flag("enable-expert-parallel") || source.flag("enable-ep-moe") || (sglang && deepep)))
    draft.put_count(key_of("ep"), stage);
  if (experts) draft.copy(key_of("ep"), "ep");
  if (experts && grouped) draft.put_text(key_of("expert_dispatch"), deepep ? "low-latency" : "all-gather");
  if (source.flag("enable-dbo") || source.flag("enable-two-batch-overlap"))
    draft.put_flag(key_of("two_batch_overlap"), true);
  draft.copy(key_of("redundant_experts"), sglang ? "ep-num-redundant-experts" : "num-redundant-experts", 0);
  if (const std::optional<std::string> copies = member_of(source, "eplb-config", "num_redundant_experts"))
    draft.put_text(key_of("redundant_experts"), *copies, "eplb-config");
  const int gpus = checked_product(key_of("gpus"), {stage, draft.count(key_of("pp")), grouped ? 1 : dp});
  draft.put_count(key_of("gpus"), gpus);
  return draft.count(key_of("gpus"));
}

/// Empty for 16 bits. A checkpoint's name, or its family, usually tells how it is stored.
std::string format_named_by(const std::string& text) {
  if (matches_any(text, "*fp4* *mxfp4*")) return "fp4";
  if (matches_any(text, "*awq* *gptq* *int4* *w4a16* *marlin*")) return "int4";
  if (matches_any(text, "*fp8*")) return "fp8";
  if (matches_any(text, "*int8* *w8a8*")) return "int8";
  return matches_any(text, "deepseek-v3* deepseek-r1 deepseek-r1-0* kimi-k2-*") ? "fp8" : "";
}

void put_precisions(Draft& draft) {
  SourceSettings& source = draft.source;
  rl_import::put_precision(draft, key_of("precision"), "dtype");
  rl_import::put_precision(draft, key_of("kv_precision"), "kv-cache-dtype");
  const std::string name =
      boost::to_lower_copy(model_name_in(source.peek(source.has("model") ? "model" : "result.model_id")));
  if (const std::string format = format_named_by(source.peek("quantization")); !format.empty()) {
    source.skip("quantization");
    return draft.put_text(key_of("precision"), format, "quantization");
  }
  source.leave_out("quantization", "give serving.replicas.precision");
  const bool only_experts = name.starts_with("gpt-oss");
  const std::string format = only_experts ? "fp4" : format_named_by(name);
  if (format.empty()) return;
  const std::string key = key_of(only_experts ? "expert_precision" : "precision");
  draft.put_text(key, format);
  draft.assume(fmt::format("By its name, the checkpoint is taken to be {}. Change that with --set {}=bf16.",
                           format, key),
               key);
}

void put_vllm_engine(Draft& draft) {
  SourceSettings& source = draft.source;
  if (const std::optional<double> share = source.number("gpu-memory-utilization"))
    draft.put_number(key_of("gpu_mem_util"), *share, "gpu-memory-utilization");
  draft.copy(key_of("max_sequences"), "max-num-seqs");
  draft.copy(key_of("max_batched_tokens"), "max-num-batched-tokens");
  draft.copy(key_of("graph_batch"), "max-cudagraph-capture-size");
  if (source.flag("enforce-eager")) draft.put_flag(key_of("enforce_eager"), true);
  for (const auto& [flag, key] : {std::pair("enable-prefix-caching", "prefix_caching"),
                                  {"enable-chunked-prefill", "chunked_prefill"},
                                  {"async-scheduling", "overlap_scheduling"}}) {
    if (!source.flag(flag, true) || source.flag(std::string("no-") + flag))
      draft.put_flag(key_of(key), false);
  }
  if (const std::optional<double> gib = source.number("kv-offloading-size"))
    draft.put_text(key_of("host_cache"), fmt::format("{} GiB", *gib), "kv-offloading-size");
  const std::optional<std::string> tokens = member_of(source, "speculative-config", "num_speculative_tokens");
  if (!tokens) return;
  draft.put_text(key_of("speculation.tokens"), *tokens, "speculative-config");
  const std::string method = member_of(source, "speculative-config", "method").value_or("");
  if (matches_any(method, "ngram* suffix")) draft.put_text(key_of("speculation.drafter"), "lookup");
  if (!matches_any(method, "ngram* suffix eagle* *mtp"))
    draft.assume(
        "The drafter is taken to be one layer. For a whole model, add --set "
        "serving.replicas.speculation.model=NAME.",
        key_of("speculation.model"));
}

// Its share of memory leaves out the workspace, and its limits are for all attention groups together.
void put_sglang_engine(Draft& draft) {
  constexpr double kWorkspaceShare = 0.02;
  SourceSettings& source = draft.source;
  const int groups = draft.count(key_of("attention_dp"));
  if (const std::optional<double> share = source.number("mem-fraction-static"))
    draft.put_number(key_of("gpu_mem_util"),
                     std::min(std::max(1.0, *share), std::round(1000 * (*share + kWorkspaceShare)) / 1000),
                     "mem-fraction-static");
  if (const std::optional<int> most = source.count("max-running-requests"))
    draft.put_count(key_of("max_sequences"), std::max(1, *most / groups), "max-running-requests");
  if (const std::optional<int> chunk = source.count("chunked-prefill-size", -1)) {
    if (*chunk > 0) draft.put_count(key_of("max_batched_tokens"), *chunk / groups, "chunked-prefill-size");
    if (*chunk <= 0) draft.put_flag(key_of("chunked_prefill"), false);
  }
  draft.copy(key_of("graph_batch"), "cuda-graph-max-bs");
  draft.copy(key_of("kv_cache_tokens"), "max-total-tokens");
  for (const auto& [flag, key, value] : {std::tuple("disable-radix-cache", "prefix_caching", false),
                                         {"disable-cuda-graph", "enforce_eager", true},
                                         {"disable-overlap-schedule", "overlap_scheduling", false},
                                         {"enable-mixed-chunk", "mixed_batches", true}}) {
    if (source.flag(flag)) draft.put_flag(key_of(key), value);
  }
  if (source.has("hicache-size") && source.flag("enable-hierarchical-cache"))
    draft.put_text(
        key_of("host_cache"),
        fmt::format("{} GB", source.number("hicache-size").value_or(0) * draft.count(key_of("tp")) * groups),
        "hicache-size");
  if (!source.has("hicache-size"))
    source.leave_out("enable-hierarchical-cache", "give serving.replicas.host_cache");
  const std::string algorithm = boost::to_lower_copy(source.text("speculative-algorithm"));
  if (algorithm.empty()) return;
  draft.copy_or(key_of("speculation.tokens"), "speculative-num-steps", 3);
  if (algorithm == "ngram") draft.put_text(key_of("speculation.drafter"), "lookup");
  if (source.count("speculative-eagle-topk") > 1)
    source.leave_out("speculative-eagle-topk", "a chain of drafts is simulated, not a tree");
}

}  // namespace

int put_replicas(Draft& draft) {
  SourceSettings& source = draft.source;
  const bool named = source.has("engine") || source.has("result.backend");
  const bool sglang = source.text(source.has("engine") ? "engine" : "result.backend").starts_with("sglang");
  draft.put_text(key_of("engine"), sglang ? "sglang" : "vllm");
  if (!named)
    draft.assume("The engine is taken to be vLLM. Change that with --set serving.replicas.engine=NAME.",
                 key_of("engine"));
  if (!source.has("engine"))
    draft.assume(
        "There is no launch command, so one replica on one GPU has the engine's defaults. Change that with "
        "--set serving.replicas.tp=N and the like, or put the command before the output.",
        key_of("tp"));
  const int gpus = put_layout(draft, sglang);
  put_precisions(draft);
  sglang ? put_sglang_engine(draft) : put_vllm_engine(draft);
  source.leave_out(kUnmodelled);
  return gpus;
}

}  // namespace rehearse::serving
