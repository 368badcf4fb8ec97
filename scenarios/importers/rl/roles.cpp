#include "scenarios/importers/rl/roles.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "scenarios/importers/megatron/megatron.hpp"

namespace rehearse::rl_import {
namespace {

bool is_split_by_user(const Draft& draft) {
  return draft.text("rl.placement") == "disaggregated" || draft.given("rl.train.gpus") != nullptr ||
         draft.given("rl.rollout.gpus") != nullptr;
}

/// Generation's share of the GPUs, in whole replicas.
int rollout_gpus(const Draft& draft, const RoleSizes& sizes, int gpus) {
  if (draft.given("rl.train.gpus") != nullptr) return std::max(1, gpus - draft.count("rl.train.gpus"));
  const int asked = sizes.train.value_or(0) + sizes.rollout;
  if (sizes.rollout > 0 && (!sizes.train || asked == gpus)) return sizes.rollout;
  const double share = sizes.rollout > 0 ? 1.0 * sizes.rollout / asked : 0.5;
  const int replica = std::max(draft.count("rl.rollout.tp"), draft.count("rl.rollout.ep"));
  return replica * std::max(1, static_cast<int>(std::lround(share * gpus / replica)));
}

}  // namespace

int place_roles(Draft& draft, const RoleSizes& sizes) {
  JobSize size{.gpus_per_node = sizes.per_node, .gpu = sizes.gpu};
  if (sizes.train) size.gpus = *sizes.train + sizes.rollout + sizes.reward_model;
  const Allotment allotment = allot_gpus(draft, size);
  const int gpus = std::max(1, allotment.gpus - sizes.reward_model);
  if (sizes.reward_model > 0) draft.put_count("rl.reward_model.gpus", sizes.reward_model);

  const bool split =
      draft.text("rl.placement") != "colocated" && (sizes.rollout > 0 || is_split_by_user(draft));
  draft.put_text("rl.placement", split ? "disaggregated" : "colocated");
  if (!split) {
    if (allotment.gpus != allotment.available) draft.put_count("rl.gpus", gpus);
    return draft.count("rl.gpus", gpus);
  }
  draft.put_count("rl.rollout.gpus", rollout_gpus(draft, sizes, gpus));
  draft.put_count("rl.train.gpus", std::max(1, gpus - draft.count("rl.rollout.gpus")));
  return draft.count("rl.train.gpus");
}

bool put_pass(Draft& draft, const std::string& role, const PassSize& pass) {
  if (draft.given(role + ".micro_batch") != nullptr) return true;
  if (draft.given(role + ".micro_batch_tokens") != nullptr) return false;
  draft.put_count(role + (pass.by_tokens ? ".micro_batch_tokens" : ".micro_batch"), pass.size, pass.from);
  return !pass.by_tokens;
}

void put_forward_pass(Draft& draft, const std::string& role, const PassSize& forward,
                      const PassSize& with_backward) {
  const std::string key = role + ".forward_batch_factor";
  if (forward.by_tokens != with_backward.by_tokens) {
    draft.source.leave_out(forward.from,
                           fmt::format("passes with and without backward are sized in one way; see {}", key));
  } else if (forward.size != with_backward.size) {
    draft.put_number(key, 1.0 * forward.size / with_backward.size, forward.from);
  }
}

void put_megatron_degrees(Draft& draft, const std::string& role, const std::string& prefix,
                          bool follows_trainer) {
  constexpr auto kDegrees = std::to_array<std::pair<const char*, const char*>>({
      {".tp", "tensor_model_parallel_size"},
      {".pp", "pipeline_model_parallel_size"},
      {".cp", "context_parallel_size"},
      {".ep", "expert_model_parallel_size"},
      {".virtual_stages", "virtual_pipeline_model_parallel_size"},
  });
  for (const auto& [key, name] : kDegrees) {
    const bool inherits_more = !follows_trainer && draft.count(std::string("rl.train") + key) > 1;
    if (!draft.copy(role + key, prefix + name) && inherits_more) draft.put_count(role + key, 1);
  }
  // Megatron splits experts like the other layers unless it is told otherwise.
  const std::string experts = prefix + "expert_tensor_parallel_size";
  if (draft.model().experts > 0 && !draft.copy(role + ".etp", experts) && !follows_trainer)
    draft.put_count(role + ".etp", draft.count(role + ".tp"));
  if (draft.count(role + ".tp") > 1)
    copy_flag(draft, role + ".sequence_parallel", prefix + "sequence_parallel");
  draft.source.skip(fmt::format("{} {}sequence_parallel", experts, prefix));
}

void put_megatron_stages(Draft& draft, const std::string& prefix) {
  SourceSettings& source = draft.source;
  const std::string embedding = prefix + "account_for_embedding_in_pipeline_split";
  const std::string loss = prefix + "account_for_loss_in_pipeline_split";
  if (source.flag(embedding) != source.flag(loss)) {
    source.leave_out(source.flag(loss) ? loss : embedding,
                     "give the stages' layers in rl.train.stage_layers");
  } else if (source.flag(loss) && draft.count("rl.train.pp") > 1) {
    draft.put_flag("rl.train.embedding_counts_as_layer", true, loss);
  }
  megatron::put_uneven_ends(draft, "rl.train", prefix + "num_layers_in_first_pipeline_stage",
                            prefix + "num_layers_in_last_pipeline_stage");
}

void put_megatron_recompute(Draft& draft, const std::string& role, const std::string& prefix,
                            bool full_by_default) {
  SourceSettings& source = draft.source;
  const std::string name = prefix + "recompute_granularity";
  const std::string granularity = source.text(name, full_by_default ? "full" : "none");
  draft.put_text(role + ".recompute", granularity, name);
  if (source.text(prefix + "recompute_method") == "block" && granularity == "full")
    draft.copy(role + ".recompute_layers", prefix + "recompute_num_layers");
  const std::string modules = prefix + "recompute_modules";
  const bool others = !matches_any(source.text(modules, "core_attn"), "core_attn ?core_attn?");
  if (granularity == "selective" && others)
    source.leave_out(modules, "attention's core is what is recomputed");
  source.skip(prefix + "recompute_num_layers");
}

void put_precision(Draft& draft, const std::string& key, const std::string& name) {
  const std::string type = draft.source.text(name, "auto");
  if (matches_any(type, "auto bfloat16 bf16")) return;
  if (matches_any(type, "float16 fp16 half")) return draft.put_text(key, "fp16", name);
  if (type.starts_with("fp8")) return draft.put_text(key, "fp8", name);
  draft.source.leave_out(name, fmt::format("bf16 is simulated; see {}", key));
}

void put_memory_share(Draft& draft, const std::string& name, double fallback) {
  const bool of_free =
      draft.given("rl.rollout.gpu_mem_util") == nullptr &&
      (draft.text("rl.rollout.engine") == "trtllm" || draft.given("rl.rollout.kv_free_share") != nullptr);
  copy_number(draft, of_free ? "rl.rollout.kv_free_share" : "rl.rollout.gpu_mem_util", name, fallback);
}

void copy_flag(Draft& draft, const std::string& key, const std::string& name) {
  if (draft.given(key) != nullptr) return draft.source.skip(name);
  if (draft.source.find(name, key) != nullptr) draft.put_flag(key, draft.source.flag(name), name);
}

void copy_number(Draft& draft, const std::string& key, const std::string& name, double fallback) {
  if (draft.given(key) != nullptr) return draft.source.skip(name);
  draft.put_number(key, draft.source.find(name, key) != nullptr ? *draft.source.number(name) : fallback,
                   name);
}

}  // namespace rehearse::rl_import
