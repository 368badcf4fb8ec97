#include "scenarios/importers/run_fields.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "sim/append.hpp"
#include "sim/units.hpp"

namespace rehearse {
namespace {

struct OtherHeadings {
  std::string synonyms;
  std::string lookalikes;
};

/// As Megatron, DeepSpeed, verl and Hugging Face call the inputs. Counts need no `num_` or `_size` here.
const std::map<std::string, OtherHeadings>& other_headings() {
  static const std::map<std::string, OtherHeadings> all{
      {"tp",
       {"tensor_parallel tensor_model_parallel tensor_parallelism",
        "tensor tensor_*par* model_par* mp mp_size tp_world* tp_pp* tp_dp*"}},
      {"pp",
       {"pipeline_parallel pipeline_model_parallel pipeline_parallelism pipeline_stages",
        "pipeline pipe*_par* stages num_stages pp_stages pp_world*"}},
      {"dp", {"data_parallel data_parallelism", "data_par* dp_shard* dp_replica* dp_world*"}},
      {"cp", {"context_parallel context_parallelism", "context_par* ulysses*"}},
      {"ep", {"expert_parallel expert_model_parallel expert_parallelism", "expert_par* moe_ep*"}},
      {"etp", {"expert_tensor_parallel", ""}},
      {"virtual_stages", {"vpp vp virtual_pipeline virtual_pipeline_model_parallel", "*virtual* interleav*"}},
      {"sequence_parallel", {"sequence_parallelism", "sp seq_par*"}},
      {"seq_len", {"seq_length sequence_length sequence_len context_length", ""}},
      {"global_batch", {"gbs", ""}},
      {"micro_batch",
       {"mbs micro_bs per_device_train_batch train_micro_batch_size_per_gpu",
        "micro* batch batch_size local_batch* per_device* grad*_accum*_steps"}},
      {"zero", {"zero_stage", "zero_* fsdp sharding* *distributed_optimizer"}},
      {"recompute",
       {"recomputation activation_recomputation",
        "*_checkpointing checkpoint_activations recompute_gran* activation_recomp* ac"}},
      {"precision", {"dtype", "mixed_precision bf16 fp16 fp8"}},
      {"attention", {"attention_backend", "attn attn_impl* *flash*"}},
      {"schedule", {"pipeline_schedule pp_schedule", ""}},
      {"layers", {"num_hidden_layers n_layer", ""}},
      {"hidden", {"d_model hidden_dim", ""}},
      {"ffn_hidden", {"intermediate d_ff", ""}},
      {"heads", {"attention_heads n_head", ""}},
      {"kv_heads", {"key_value_heads query_groups", ""}},
      {"top_k", {"num_experts_per_tok moe_router_topk", ""}},
      {"lora_rank", {"lora_r", "lora"}},
      {"rollouts_per_prompt",
       {"rollout_n samples_per_prompt n_samples_per_prompt num_generations", "n group_size rollouts"}},
      {"mini_batch", {"ppo_mini_batch", ""}},
      {"prompt_len_mean",
       {"prompt_length_mean mean_prompt_length", "prompt_len prompt_length prompt_tokens"}},
      {"response_len_mean",
       {"response_length_mean mean_response_length", "response_len response_length response_tokens"}},
      {"response_len_max", {"response_length_max", ""}},
      {"response_cap", {"max_response_length", "max_tokens max_new_tokens"}},
      {"rollout_tp", {"rollout_tensor_parallel", "tp tp_size tensor_*par* gen_tp infer*_tp"}},
      {"rollout_engine", {"", "engine"}},
      {"gpu_mem_util", {"gpu_memory_utilization", ""}},
      {"train_tp", {"train_tensor_parallel", "tp tp_size tensor_*par* actor_tp"}},
      {"train_pp", {"train_pipeline_parallel", "pp pp_size pipe*_par* actor_pp"}},
      {"train_sp", {"train_cp", "sp cp ulysses*"}},
      {"train_ep", {"", "ep expert_par*"}},
      {"max_seqs", {"max_num_seqs max_sequences max_running_requests max_batch_size", ""}},
      {"max_batch_tokens",
       {"max_num_batched_tokens max_batched_tokens max_num_tokens chunked_prefill_size", ""}},
      {"concurrency", {"max_concurrency clients", "conc users"}},
      {"request_rate", {"qps requests_per_s", "rate rps"}},
      {"requests", {"num_prompts", ""}},
      {"prompt_tokens", {"input_tokens input_len input_length isl", ""}},
      {"output_tokens", {"output_len output_length osl", ""}},
      {"kv_precision", {"kv_cache_dtype", ""}},
      {"grad_checkpointing", {"gradient_checkpointing", "recompute"}},
  };
  return all;
}

std::vector<Field> hardware_fields() {
  return {{"model", CellType::other, "model_name", "", Precedence::own_name},
          {"gpu", CellType::other, "gpu_type gpu_model gpu_name", "", Precedence::own_name},
          {"gpus", CellType::whole, "gpu_count num_gpu ngpus world_size"},
          {"gpus_per_node", CellType::whole, "nproc_per_node"},
          {"nodes", CellType::whole, "nnodes node_count"},
          {"internode", CellType::other, "", "interconnect network nic fabric"},
          {"internode_gbps_per_node", CellType::number, "",
           "*gbps* internode_b* internode_rate network_b* nic_rate"},
          {"usd_per_gpu_hour"}};
}

Field measured_time(const std::string& stem, const std::string& synonyms = "",
                    const std::string& lookalikes = "") {
  return {stem + "_s",
          CellType::time,
          fmt::format("{0} {0}_time {1}", stem, synonyms),
          fmt::format("{0}_time {0}_m {1}", stem, lookalikes),
          Precedence::listed,
          1};
}

std::vector<Field> serving_measurement_fields() {
  std::vector<Field> fields{{"output_tokens_per_s", CellType::number, "output_throughput"},
                            measured_time("e2e_mean", "mean_e2e mean_e2el")};
  for (const char* latency : {"ttft", "tpot"}) {
    for (const auto& [ours, theirs] : {std::pair("mean", "mean"), {"p50", "median"}, {"p99", "p99"}})
      fields.push_back(
          measured_time(fmt::format("{}_{}", latency, ours), fmt::format("{}_{}", theirs, latency)));
  }
  return fields;
}

std::vector<Field> measurement_fields(RunKind kind) {
  if (kind == RunKind::serving) return serving_measurement_fields();
  const std::string steps = "iteration_time iter_time time_per_step";
  std::vector<Field> fields{measured_time("step", steps, steps),
                            {"peak_mem_gib", CellType::size, "peak_mem peak_memory", "peak_mem peak_memory",
                             Precedence::listed, kGiB.value()},
                            {"peak_mem_kind", CellType::other},
                            {"oom", CellType::other, "out_of_memory"}};
  for (const char* stage : {"gen", "old_logprob", "ref", "critic", "update", "sync"}) {
    if (kind == RunKind::rl) fields.push_back(measured_time(stage));
  }
  return fields;
}

}  // namespace

std::vector<Field> run_fields(std::vector<Field> inputs, RunKind kind) {
  std::vector<Field> fields = hardware_fields();
  for (Field& input : inputs) {
    if (std::ranges::count(fields, input.name, &Field::name) > 0) continue;
    if (const auto other = other_headings().find(input.name); other != other_headings().end()) {
      input.synonyms = other->second.synonyms;
      input.lookalikes = other->second.lookalikes;
    }
    fields.push_back(std::move(input));
  }
  append(fields, measurement_fields(kind));
  return fields;
}

}  // namespace rehearse
