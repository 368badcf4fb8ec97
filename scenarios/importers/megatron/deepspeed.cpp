#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <sstream>

#include "scenarios/importers/megatron/megatron.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::megatron {
namespace {

constexpr auto kOnlyInFork = std::to_array<const char*>(
    {"deepspeed", "deepspeed_config", "expert_interval", "moe_expert_parallel_size",
     "ds_sequence_parallel_size", "use_flash_attn_v1", "use_flash_attn_v2", "use_flash_attn_triton"});

constexpr auto kUnmodelledInFork = std::to_array<Unmodelled>({
    {"DeepSpeed's own settings are not read", "deepspeed_config"},
    {"this part of the architecture is not modelled", "num_experts_switch"},
    {"the teacher is not simulated", "mos kd"},
    {"every sequence is simulated at its full length",
     "random_ltd curriculum_learning data_efficiency_curriculum_learning"},
    {"only training steps of the whole model are simulated", "inference ds_inference"},
    {"this saving of memory is not modelled",
     "partition_activations checkpoint_in_cpu distribute_checkpointed_activations contigious_checkpointing "
     "scattered_embeddings split_transformers memory_centric_tiled_linear remote_device=none "
     "ds_sequence_parallel_fpdt ds_sequence_parallel_fpdt_offloading"},
    {"this choice of number format is not modelled", "embedding_weights_in_fp32"},
    {"this choice of kernel is not modelled", "use_tutel cpu_torch_adam ds_fused_adam mem_efficient_ln=True"},
    {"this order of work is not modelled", "synchronize_each_layer enable_zbh1_exact_semantics"},
    {"this tuning of communication is not modelled", "DDP_impl=local force_ds_sequence_parallel"},
    {"tokens are neither dropped nor padded", "moe_train_capacity_factor=1"},
});

/// Gives the setting `name` the value that `from` implies.
void restate(SourceSettings& source, const std::string& name, std::string value, const std::string& from) {
  const Place place = source.place_of(from);
  source.drop(name);
  source.put(name, {.value = Node::scalar(std::move(value), place), .read = true});
}

/// In the fork, the plain flag is short for the first version. A log has it on for any of them.
void settle_flash(SourceSettings& source) {
  const bool second = source.flag("use_flash_attn_v2");
  bool other = false;
  for (const char* name : {"use_flash_attn_triton", "use_flash_attn_builder"}) {
    if (!source.flag(name)) continue;
    source.leave_out(name, "simulated as FlashAttention 2");
    other = true;
  }
  if (other) restate(source, "use_flash_attn_v2", "True", "");
  if (source.flag("use_flash_attn") && !second && !other)
    restate(source, "use_flash_attn_v1", "True", "use_flash_attn");
}

void turn_off(SourceSettings& source, const std::string& name, std::string_view reason) {
  source.leave_out(name, reason);
  restate(source, name, "None", name);
}

/// The fork accepts some kinds of recomputation, and then does none.
void settle_recompute(SourceSettings& source, bool pipeline_engine) {
  const std::string name = "recompute_granularity";
  if (source.flag("use_flash_attn_v1") || source.flag("use_flash_attn_v2")) {
    const char* reason = "Megatron-DeepSpeed does not recompute FlashAttention";
    if (source.flag("recompute_activations")) turn_off(source, "recompute_activations", reason);
    if (source.text(name) == "selective") turn_off(source, name, reason);
  }
  if (!pipeline_engine || source.text("recompute_method") == "uniform") return;
  if (source.text(name) == "full" && !source.flag("checkpoint_activations"))
    turn_off(source, name, "DeepSpeed's pipeline engine ignores it without --recompute-method uniform");
  restate(source, "recompute_method", "None", "recompute_method");
}

/// The stage that runs is in DeepSpeed's config, which a log prints. The flag is meant to repeat it.
void settle_zero(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string printed = "zero_optimization_stage";
  const std::string name = source.has(printed) ? printed : "zero_stage";
  if (!source.flag("deepspeed") || draft.given("training.zero") != nullptr) return;
  int stage = source.count(name, 0).value_or(0);
  if (stage == 0 && (source.flag("bf16") || source.peek("params_dtype") == "bfloat16")) {
    stage = 1;
    draft.assume("Without ZeRO, DeepSpeed's BF16 optimizer shards its state as stage 1 does.",
                 "training.zero");
  }
  if (name != printed) {
    draft.assume(
        fmt::format("DeepSpeed's config sets the stage of ZeRO, and is not read; {} is assumed. Change "
                    "that with --set training.zero=N.",
                    stage),
        "training.zero");
  }
  restate(source, "zero_stage", std::to_string(stage), name);
}

/// The setting is a list, with one count for all layers that have experts, or one for each.
int experts_in_fork(Draft& draft) {
  if (draft.given("model.experts") != nullptr) return *draft.copy("model.experts", "num_experts");
  const Node* list = draft.source.find("num_experts", "model.experts");
  if (list == nullptr) return 1;
  std::string text = list->text;
  std::erase_if(text, [](char letter) { return letter == '[' || letter == ']' || letter == ','; });
  std::set<int> counts;
  std::istringstream items(text);
  for (std::string item; items >> item;)
    counts.insert(codec::Count{0, 1 << 26}.read(Node::scalar(item, list->place)));
  if (counts.size() > 1)
    list->refuse("layers with unlike numbers of experts cannot be simulated; add --set model.experts=N");
  return counts.empty() ? 1 : *counts.begin();
}

}  // namespace

void settle_fork(Draft& draft) {
  SourceSettings& source = draft.source;
  if (std::ranges::none_of(kOnlyInFork, [&](const char* name) { return source.has(name); })) return;
  if (!source.has("deepspeed")) restate(source, "deepspeed", "False", "");
  if (!source.has("transformer_impl")) restate(source, "transformer_impl", "local", "");
  if (!source.has("overlap_p2p_comm")) restate(source, "overlap_p2p_comm", "False", "");
  source.alias("moe_expert_parallel_size", "expert_model_parallel_size");
  if (source.count("ds_sequence_parallel_size") > 1) {
    source.alias("ds_sequence_parallel_size", "context_parallel_size");
    restate(source, "cp_comm_type", "a2a", "context_parallel_size");
  }
  if (source.flag("deepspeed") && source.text("transformer_impl") != "local")
    source.leave_out("transformer_impl", "the fork's own layers are simulated");
  // A command's `--no-x` has become `x`, but a log keeps this name whole.
  const bool piped = source.flag("pipeline_parallel", true) && !source.flag("no_pipeline_parallel");
  settle_flash(source);
  settle_recompute(source, piped && source.flag("deepspeed"));
  settle_zero(draft);
  if (source.flag("enable_zbh1_pipeline") && source.count("pipeline_model_parallel_size") > 1)
    draft.put_text("training.schedule", "zb-1p", "enable_zbh1_pipeline");
}

bool is_fork(const SourceSettings& source) { return source.has("deepspeed"); }

void add_fork_experts(Draft& draft, int layers) {
  SourceSettings& source = draft.source;
  const int experts = experts_in_fork(draft);
  const int interval = source.count("expert_interval").value_or(2);
  if (experts <= 1 || interval > layers) return source.skip("moe_* use_tutel");
  draft.put_count("model.experts", experts, "num_experts");
  draft.copy_or("model.top_k", "topk", 1);
  if (source.text("mlp_type") == "residual") draft.put_count("model.shared_experts", 1, "mlp_type");
  if (interval == 1) return;
  draft.put_count("model.dense_layers", layers - layers / interval, "expert_interval");
  draft.assume(fmt::format("One layer in {} has experts; here the dense layers are put first.", interval));
}

void finish_fork(Draft& draft) {
  SourceSettings& source = draft.source;
  const bool split_experts = source.flag("enable_expert_tensor_parallelism");
  if (draft.model().experts > 0) {
    if (!split_experts) draft.put_count("training.etp", 1);
    draft.assume(
        "DeepSpeed fills each expert to a capacity, and runs them one by one; here they get just their "
        "tokens, in grouped GEMMs.");
  }
  source.leave_out(kUnmodelledInFork);
  source.skip(
      "topk expert_interval mlp_type create_moe_param_group moe_eval_capacity_factor zero_stage "
      "universal_checkpoint kill_switch_file repeated_dataloader");
}

}  // namespace rehearse::megatron
