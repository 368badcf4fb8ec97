#include <fmt/format.h>

#include <array>

#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/megatron/megatron.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::megatron {
namespace {

// Flags that the log shows under another name, and the spellings of older versions.
constexpr auto kAliases = std::to_array<std::pair<const char*, const char*>>({
    {"fp8_format", "fp8"},
    {"fp4_format", "fp4"},
    {"bias_linear", "add_bias_linear"},
    {"position_embedding", "add_position_embedding"},
    {"rope_fusion", "apply_rope_fusion"},
    {"overlap_p2p_communication", "overlap_p2p_comm"},
    {"overlap_p2p_communication_warmup_flush", "overlap_p2p_comm_warmup_flush"},
    {"microbatch_group_size_per_virtual_pipeline_stage", "microbatch_group_size_per_vp_stage"},
    {"use_nccl_ub", "nccl_ub"},
    {"torch_fsdp2_no_reshard_after_forward", "keeps_gathered_parameters"},
    {"encoder_num_layers", "num_layers"},
    {"encoder_seq_length", "seq_length"},
    {"model_parallel_size", "tensor_model_parallel_size"},
    {"batch_size", "micro_batch_size"},
    {"checkpoint_num_layers", "recompute_num_layers"},
    {"activations_checkpoint_method", "recompute_method"},
    {"activations_checkpoint_num_layers", "recompute_num_layers"},
    {"moe_router_topk_limited_devices", "moe_router_group_topk"},
});

constexpr auto kKeysOfFlags = std::to_array<std::pair<const char*, const char*>>({
    {"fp8", "training.precision"},
    {"bf16", "training.precision"},
    {"fp16", "training.precision"},
    {"use_distributed_optimizer", "training.zero"},
    {"zero_stage", "training.zero"},
    {"sequence_parallel", "training.sequence_parallel"},
    {"recompute_granularity", "training.recompute"},
    {"recompute_activations", "training.recompute"},
    {"checkpoint_activations", "training.recompute"},
    {"recompute_method", "training.recompute"},
    {"use_flash_attn", "training.attention"},
    {"attention_backend", "training.attention"},
    {"overlap_grad_reduce", "training.dp_overlap"},
    {"overlap_param_gather", "training.prefetch"},
    {"tp_comm_overlap", "training.tp_overlap"},
    {"pipeline_model_parallel_layout", "training.stage_layers"},
});

std::string framework_of(SourceSettings& source) {
  const bool old_log = source.has_defaults && !source.has("transformer_impl");
  const bool local = source.text("transformer_impl") == "local";
  const bool legacy = source.flag("use_legacy_models");
  if (source.flag("deepspeed")) return "megatron-deepspeed";
  return old_log || local || legacy ? "megatron-lm" : "megatron-core";
}

void add_degrees(Draft& draft) {
  SourceSettings& source = draft.source;
  const int tp = draft.copy_or("training.tp", "tensor_model_parallel_size", 1);
  draft.copy_or("training.pp", "pipeline_model_parallel_size", 1);
  if (draft.copy("training.cp", "context_parallel_size") > 1) {
    const std::string mode = source.text("cp_comm_type", "p2p");
    draft.put_text("training.cp_mode", mode == "a2a" ? "all-to-all" : "ring", "cp_comm_type");
    if (mode != "a2a" && mode != "p2p") source.leave_out("cp_comm_type", "simulated as a ring");
  }
  draft.copy("training.ep", "expert_model_parallel_size");
  if (source.has("num_experts") && source.peek("num_experts") != "None")
    draft.copy("training.etp", "expert_tensor_parallel_size");
  draft.put_flag("training.sequence_parallel", source.flag("sequence_parallel") && tp > 1);
}

/// The first of these settings that holds a count. One that is unknown matters only if nothing else tells.
std::optional<int> first_count(Draft& draft, std::initializer_list<const char*> names,
                               const std::string& key) {
  for (const char* name : names) {
    if (parse_number(draft.source.peek(name))) return draft.source.count(name);
  }
  if (has_own_cluster(draft) || draft.given("cluster.pools.0." + key) != nullptr) return std::nullopt;
  for (const char* name : names) draft.source.find(name, "cluster.pools.main." + key);
  return std::nullopt;
}

/// What Slurm's other counts imply for each of so many nodes. Tasks that share a node have a GPU each.
std::optional<int> implied_per_node(Draft& draft, std::optional<int> nodes) {
  const auto of_node = [&](const char* name) -> std::optional<int> {
    const std::optional<int> all = nodes ? first_count(draft, {name}, "gpus_per_node") : std::nullopt;
    return all ? std::optional((*all + *nodes - 1) / *nodes) : std::nullopt;
  };
  if (const std::optional<int> gpus = of_node("slurm.gpus")) return gpus;
  std::optional<int> tasks = first_count(draft, {"slurm.ntasks-per-node"}, "gpus_per_node");
  if (!tasks) tasks = of_node("slurm.tasks");
  const std::optional<int> each = first_count(draft, {"slurm.gpus-per-task"}, "gpus_per_node");
  if (tasks && each) return checked_product("cluster.pools.main.gpus_per_node", {*tasks, *each});
  return tasks > 1 ? tasks : std::nullopt;
}

std::optional<int> gpus_of_tasks(Draft& draft) {
  const std::optional<int> tasks = first_count(draft, {"slurm.tasks"}, "nodes");
  if (!tasks) return std::nullopt;
  return checked_product("training.gpus",
                         {*tasks, first_count(draft, {"slurm.gpus-per-task"}, "nodes").value_or(1)});
}

JobSize size_of_job(Draft& draft) {
  SourceSettings& source = draft.source;
  JobSize size{.gpus = source.count("world_size")};
  size.nodes = first_count(draft, {"launch.nodes", "slurm.nodes"}, "nodes");
  size.gpus_per_node = first_count(draft, {"launch.per_node", "slurm.gpus-per-node"}, "gpus_per_node");
  if (!size.gpus_per_node) size.gpus_per_node = implied_per_node(draft, size.nodes);
  if (!size.gpus && !size.nodes) {
    size.gpus = first_count(draft, {"launch.ranks", "slurm.gpus"}, "nodes");
    if (!size.gpus && source.has("launch.per_node"))
      size.nodes = first_count(draft, {"slurm.tasks"}, "nodes").value_or(1);
    if (!size.gpus && !size.nodes) size.gpus = gpus_of_tasks(draft);
  }
  return size;
}

void add_batch(Draft& draft, int dp) {
  SourceSettings& source = draft.source;
  const int one_pass = checked_product("training.global_batch", {draft.count("training.micro_batch"), dp});
  const int batch = draft.copy_or("training.global_batch", "global_batch_size", one_pass);
  const double seq_len = draft.count("training.seq_len");
  const std::array<std::pair<const char*, double>, 3> lengths{
      {{"train_tokens", 1}, {"train_samples", seq_len}, {"train_iters", seq_len * batch}}};
  std::optional<double> least;  // The run ends at the first limit that it meets.
  for (const auto& [name, tokens] : lengths) {
    const Node* value =
        draft.given("training.tokens") == nullptr ? source.find(name, "training.tokens") : nullptr;
    if (value == nullptr) continue;
    const double total = codec::Number{0, 1e20}.read(*value) * tokens;
    if (total == 0 || (least && *least <= total)) continue;
    least = total;
    draft.put_text("training.tokens", fmt::format("{:.0f}", total), name);
  }
}

}  // namespace

void translate(Draft& draft) {
  for (const auto& [from, to] : kAliases) draft.source.alias(from, to);
  draft.offer_keys(kKeysOfFlags);
  settle_fork(draft);
  const std::string framework = framework_of(draft.source);
  draft.put_text("training.framework", framework);
  draft.copy_required("training.seq_len", "seq_length");
  draft.copy_required("training.micro_batch", "micro_batch_size");
  add_degrees(draft);
  translate_model(draft);
  if (is_fork(draft.source)) finish_fork(draft);
  translate_pipeline(draft);
  const int dp = place_job(draft, size_of_job(draft));
  add_batch(draft, dp);
  translate_techniques(draft, dp, framework == "megatron-core");
  list_unused(draft.source);
}

}  // namespace rehearse::megatron
