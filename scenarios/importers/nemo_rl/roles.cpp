#include "scenarios/importers/rl/roles.hpp"

#include <algorithm>
#include <array>

#include "scenarios/importers/nemo_rl/nemo_rl.hpp"

namespace rehearse::nemo_rl {
namespace {

using namespace rl_import;

/// An engine's names for its settings, after `policy.generation.`; empty if it has no such setting.
struct EngineNames {
  std::string_view backend;
  const char* tp;
  const char* ep;
  const char* memory_share;
  const char* precision;
  const char* max_sequences;
  const char* max_batched_tokens = "";
  const char* kv_precision = "";
  const char* eager = "";
  const char* prefix_caching = "";
};

constexpr auto kEngines = std::to_array<EngineNames>({
    {"vllm", "vllm_cfg.tensor_parallel_size", "vllm_cfg.expert_parallel_size",
     "vllm_cfg.gpu_memory_utilization", "vllm_cfg.precision", "vllm_kwargs.max_num_seqs",
     "vllm_kwargs.max_num_batched_tokens", "vllm_cfg.kv_cache_dtype", "vllm_cfg.enforce_eager",
     "vllm_cfg.enable_prefix_caching"},
    {"sglang", "sglang_cfg.tp_size", "sglang_cfg.ep_size", "sglang_cfg.mem_fraction_static",
     "sglang_cfg.dtype", "sglang_cfg.max_running_requests", "sglang_cfg.chunked_prefill_size",
     "sglang_cfg.kv_cache_dtype", "sglang_cfg.disable_cuda_graph"},
    {"trtllm", "trtllm_cfg.tensor_parallel_size", "trtllm_cfg.moe_expert_parallel_size",
     "trtllm_cfg.gpu_memory_utilization", "trtllm_cfg.precision", "trtllm_cfg.max_batch_size",
     "trtllm_cfg.max_num_tokens"},
});

void put_engine(Draft& draft, const EngineNames& names) {
  const std::string block = "policy.generation.";
  draft.copy_or("rl.rollout.tp", block + names.tp, 1);
  if (draft.source.count(block + names.ep) > 1) draft.copy("rl.rollout.ep", block + names.ep);
  const std::string explicit_share = block + "trtllm_kwargs.kv_cache_config.free_gpu_memory_fraction";
  const bool overridden = names.backend == "trtllm" && draft.source.has(explicit_share);
  put_memory_share(draft, overridden ? explicit_share : block + names.memory_share, 0.6);
  copy_flag(draft, "rl.rollout.enforce_eager", block + names.eager);
  copy_flag(draft, "rl.rollout.prefix_caching", block + names.prefix_caching);
  draft.copy("rl.rollout.max_sequences", block + names.max_sequences);
  // SGLang's -1 turns chunks off.
  if (draft.source.peek(block + names.max_batched_tokens) != "-1")
    draft.copy("rl.rollout.max_batched_tokens", block + names.max_batched_tokens);
  put_precision(draft, "rl.rollout.precision", block + names.precision);
  put_precision(draft, "rl.rollout.kv_precision", block + names.kv_precision);
  for (const std::string other : {"vllm", "sglang", "trtllm", "mcore"}) {
    if (other != names.backend) draft.source.skip(block + other + "_*");
  }
}

void put_lora(Draft& draft, const std::string& block) {
  if (draft.source.flag(block + "enabled")) draft.copy_or("rl.train.lora_rank", block + "dim", 8);
  draft.source.skip(block + "*");
}

void put_megatron(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string config = "policy.megatron_cfg.";
  const std::string parallel = config + "distributed_data_parallel_config.";
  put_megatron_degrees(draft, "rl.train", config);
  put_megatron_stages(draft, config);
  if (source.flag(config + "activation_checkpointing")) {
    put_megatron_recompute(draft, "rl.train", config, true);
  } else {
    draft.put_text("rl.train.recompute", "none");
  }
  if (!source.flag(config + "optimizer.use_distributed_optimizer", true)) draft.put_count("rl.train.zero", 0);
  if (source.flag(config + "optimizer.optimizer_cpu_offload"))
    copy_number(draft, "rl.train.offload.optimizer", config + "optimizer.optimizer_offload_fraction", 1);
  copy_flag(draft, "rl.train.fp32_grad_reduce", parallel + "grad_reduce_in_fp32");
  copy_flag(draft, "rl.train.dp_overlap", parallel + "overlap_grad_reduce");
  copy_flag(draft, "rl.train.fused_grad_accum", config + "gradient_accumulation_fusion");
  if (source.count(config + "mtp_num_layers", 0) > 0) draft.copy("rl.train.mtp", config + "mtp_num_layers");
  if (source.flag(config + "fp8_cfg.enabled"))
    draft.put_text("rl.train.precision", "fp8", config + "fp8_cfg.enabled");
  if (source.flag(config + "moe_enable_deepep")) draft.put_text("rl.train.dispatch", "deepep");
  put_lora(draft, config + "peft.");
  source.skip("policy.dtensor_cfg.* policy.optimizer* *_cfg.recompute_* *_cfg.fp8_cfg.* *_offload_fraction");
}

void put_dtensor(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string config = "policy.dtensor_cfg.";
  draft.put_text("rl.train.framework", "nemo-rl-dtensor");
  const int tp = draft.copy_or("rl.train.tp", config + "tensor_parallel_size", 1);
  draft.copy("rl.train.cp", config + "context_parallel_size");
  draft.copy("rl.train.ep", config + "expert_parallel_size");
  if (source.flag(config + "sequence_parallel") && tp > 1) draft.put_flag("rl.train.sequence_parallel", true);
  const std::string checkpointing = config + "activation_checkpointing";
  draft.put_text("rl.train.recompute", source.flag(checkpointing) ? "full" : "none", checkpointing);
  if (source.flag(config + "cpu_offload")) {
    draft.put_count("rl.train.offload.parameters", 1, config + "cpu_offload");
    draft.put_count("rl.train.offload.optimizer", 1, config + "cpu_offload");
  }
  put_lora(draft, config + "lora_cfg.");
  source.skip("policy.megatron_cfg.*");
}

/// NeMo RL's budget of tokens is for a whole replica, and by default holds a micro-batch of longest
/// sequences.
PassSize pass_of(Draft& draft, const std::string& batching, const std::string& tokens,
                 const std::string& sequences) {
  SourceSettings& source = draft.source;
  const int count = source.count(sequences).value_or(1);
  if (batching.empty()) return {count, false, sequences};
  const int usual = checked_product("rl.train.micro_batch_tokens",
                                    {count, source.count("policy.max_total_sequence_length").value_or(1)});
  return {std::max(1, source.count(batching + tokens).value_or(usual) / draft.count("rl.train.cp")), true,
          batching + tokens};
}

void put_passes(Draft& draft) {
  SourceSettings& source = draft.source;
  std::string batching = source.flag("policy.sequence_packing.enabled") ? "policy.sequence_packing." : "";
  if (source.flag("policy.dynamic_batching.enabled")) {
    batching = "policy.dynamic_batching.";
    draft.assume("Dynamic batching is simulated as packing, without the little padding that it leaves.");
  }
  const PassSize pass = pass_of(draft, batching, "train_mb_tokens", "policy.train_micro_batch_size");
  // Otherwise sequences are padded to the longest of the whole batch, which is at or near the limit.
  if (put_pass(draft, "rl.train", pass) && batching.empty()) draft.put_text("rl.train.padding", "cap");
  put_forward_pass(draft, "rl.train",
                   pass_of(draft, batching, "logprob_mb_tokens", "policy.logprob_batch_size"), pass);
  source.skip("policy.sequence_packing.* policy.dynamic_batching.*");
}

}  // namespace

// Another engine's settings are left unread, and so they are listed.
void translate_generation(Draft& draft) {
  const std::string name = "policy.generation.backend";
  const std::string backend = draft.source.text(name, "vllm");
  const auto* engine = std::ranges::find(kEngines, backend, &EngineNames::backend);
  draft.put_text("rl.rollout.engine", engine != kEngines.end() ? backend : "vllm", name);
  if (engine != kEngines.end()) return put_engine(draft, *engine);
  draft.source.leave_out(name, "vLLM is simulated instead");
  draft.source.skip("policy.generation.vllm_*");
}

void translate_policy(Draft& draft) {
  put_precision(draft, "rl.train.precision", "policy.precision");
  if (draft.source.flag("policy.megatron_cfg.enabled")) {
    put_megatron(draft);
  } else {
    put_dtensor(draft);
  }
  put_passes(draft);
}

}  // namespace rehearse::nemo_rl
