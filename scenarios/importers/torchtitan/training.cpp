#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/torchtitan/torchtitan.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse::torchtitan {
namespace {

// Older layouts have these in [training] or [experimental].
constexpr auto kMoved = std::to_array<std::string_view>(
    {"data_parallel_replicate_degree", "data_parallel_shard_degree", "tensor_parallel_degree",
     "context_parallel_degree", "context_parallel_rotate_method", "pipeline_parallel_degree",
     "pipeline_parallel_schedule", "pipeline_parallel_schedule_csv", "pipeline_parallel_split_points",
     "pipeline_parallel_microbatches", "enable_async_tensor_parallel", "disable_loss_parallel",
     "enable_compiled_autograd", "fsdp_reshard_after_forward"});

constexpr auto kUnmodelled = std::to_array<Unmodelled>({
    {"this choice of kernel is not modelled",
     "optimizer.implementation=fused optimizer.fused=true model.norm_type=rmsnorm compile.backend=inductor "
     "parallelism.enable_compiled_autograd training.deterministic debug.deterministic model.use_flex_attn"},
    {"this order of work is not modelled",
     "optimizer.early_step_in_backward parallelism.disable_loss_parallel activation_checkpoint.early_stop "
     "parallelism.pipeline_parallel_schedule_csv parallelism.module_fqns_per_model_part "
     "fault_tolerance.enable parallelism.context_parallel_load_balancer=headtail"},
    {"this choice of number format is not modelled", "training.dtype=float32"},
    {"give reliability.checkpoint instead", "checkpoint.enable checkpoint.enable_checkpoint"},
    {"validation is not simulated", "validation.enable validation.enabled"},
    {"simulated as Adam", "optimizer.name=AdamW"},
    {"other code is not read",
     "experimental.custom_import experimental.custom_args_module job.custom_config_module"},
});

constexpr std::string_view kIrrelevant =
    "job.* profiling.* metrics.* checkpoint.* lr_scheduler.* comm.* validation.* memory_estimation.* "
    "debug.* fault_tolerance.* optimizer.lr optimizer.beta? optimizer.eps optimizer.weight_decay "
    "model.*_path model.print_* training.dataset* training.warmup_steps training.max_norm training.gc_* "
    "training.seed training.steps activation_checkpoint.selective_ac_option "
    "activation_checkpoint.memory_budget activation_checkpoint.debug "
    "activation_checkpoint.determinism_check training.dataloader.* compile.components "
    "parallelism.pipeline_parallel_*layers* parallelism.pipeline_parallel_microbatch* "
    "parallelism.pipeline_parallel_split_points parallelism.pipeline_parallel_schedule "
    "parallelism.context_parallel_rotate_method";

constexpr std::string_view kQuantisation = "float8.* mx.* quantize.* training.*float8*";

void rename_old_keys(SourceSettings& source) {
  for (const std::string_view key : kMoved) {
    for (const std::string_view table : {"training", "experimental"})
      source.alias(fmt::format("{}.{}", table, key), fmt::format("parallelism.{}", key));
  }
  source.alias("training.data_parallel_degree", "parallelism.data_parallel_shard_degree");
  source.alias("training.batch_size", "training.local_batch_size");
  source.alias("training.compile", "compile.enable");
  source.alias("training.fp8_linear", "float8.enable_float8_linear");
  source.alias("training.enable_float8_linear", "float8.enable_float8_linear");
}

/// Empty for -1, which leaves the number to torchtitan.
std::optional<int> stated_count(SourceSettings& source, const std::string& name) {
  return source.text(name) == "-1" ? std::nullopt : source.count(name);
}

/// Returns the data-parallel degree.
int add_degrees(Draft& draft) {
  SourceSettings& source = draft.source;
  const int tp = draft.copy_or("training.tp", "parallelism.tensor_parallel_degree", 1);
  const int pp = draft.copy_or("training.pp", "parallelism.pipeline_parallel_degree", 1);
  const int cp = draft.copy_or("training.cp", "parallelism.context_parallel_degree", 1);
  if (draft.copy("training.ep", "parallelism.expert_parallel_degree") > 1) {
    draft.copy_or("training.etp", "parallelism.expert_tensor_parallel_degree", 1);
    if (source.text("parallelism.expert_parallel_comm_backend") == "deepep")
      draft.put_text("training.dispatch", "deepep");
  }
  source.skip("parallelism.expert_tensor_parallel_degree parallelism.expert_parallel_comm_backend");
  draft.put_flag("training.sequence_parallel", tp > 1);
  draft.put_flag("training.tp_overlap", source.flag("parallelism.enable_async_tensor_parallel") && tp > 1);
  if (cp > 1 && source.text("parallelism.context_parallel_rotate_method", "allgather") == "allgather")
    draft.assume("Context parallelism gathers keys and values at once; it is simulated as a ring.",
                 "training.cp_mode");

  JobSize size{.replicas = source.count("parallelism.data_parallel_replicate_degree").value_or(1)};
  if (const std::optional<int> shards = stated_count(source, "parallelism.data_parallel_shard_degree"))
    size.gpus = checked_product("training.gpus", {size.replicas, *shards, tp, pp, cp});
  return place_job(draft, size);
}

void add_sharding(Draft& draft, int dp) {
  SourceSettings& source = draft.source;
  const std::string name = "parallelism.data_parallel_replicate_degree";
  const int replicas = source.count(name).value_or(1);
  if (dp % replicas != 0) {
    source.find(name)->refuse(
        fmt::format("got {}, but the GPUs leave a data-parallel degree of {}; use a divisor, or other nodes",
                    replicas, dp));
  }
  const int shards = dp / replicas * draft.count("training.cp");
  const std::string reshard = source.text("parallelism.fsdp_reshard_after_forward", "default");
  int zero = reshard == "never" ? 2 : 3;
  // A pipeline keeps parameters gathered by default, and reduces gradients only after its last micro-batch.
  if (draft.count("training.pp") > 1 && reshard != "always") zero = 1;
  if (replicas > 1 && shards == 1) zero = 0;
  draft.put_count("training.zero", zero);
  if (replicas > 1 && shards > 1) draft.put_count("training.shard_size", shards, name);
  if (!source.flag("training.enable_cpu_offload")) return;
  draft.put_count("training.offload.optimizer", 1);
  if (zero == 3) draft.put_count("training.offload.parameters", 1, "training.enable_cpu_offload");
}

/// A pipeline cuts the local batch into micro-batches: by their size, or in older versions by their number.
int micro_batch_of(SourceSettings& source, int local_batch, int pp) {
  if (pp == 1) return local_batch;
  if (const std::optional<int> size = source.count("parallelism.pipeline_parallel_microbatch_size"))
    return *size;
  const std::string name = "parallelism.pipeline_parallel_microbatches";
  const bool older = !source.place_of("parallelism.pipeline_parallel_degree").key.starts_with("parallelism.");
  const int count = source.count(name).value_or(
      older && source.has("parallelism.pipeline_parallel_degree") ? pp : local_batch);
  if (local_batch % count != 0) {
    throw InputError(source.place_of("training.local_batch_size"),
                     fmt::format("got {}; expected a multiple of the {} micro-batches", local_batch, count));
  }
  return local_batch / count;
}

void add_batch(Draft& draft, int dp) {
  SourceSettings& source = draft.source;
  const int local = source.count("training.local_batch_size").value_or(8);
  const int pp = draft.count("training.pp");
  draft.put_count("training.micro_batch", micro_batch_of(source, local, pp), "training.local_batch_size");
  const int one_round = checked_product("training.global_batch", {local, dp});
  const int batch = stated_count(source, "training.global_batch_size").value_or(one_round);
  draft.put_count("training.global_batch", batch, "training.global_batch_size");
  if (pp > 1 && batch > one_round)
    draft.assume(
        "torchtitan drains the pipeline after each local batch; the step is simulated as one pipeline.");
}

void add_run_length(Draft& draft) {
  constexpr int kUsualSteps = 10'000;
  const Node* written = draft.source.find("training.steps");
  const double steps = written != nullptr ? codec::Count{}.read(*written) : kUsualSteps;
  const double tokens = steps * draft.count("training.global_batch") * draft.count("training.seq_len");
  draft.put_text("training.tokens", fmt::format("{:.0f}", tokens), "training.steps");
  if (written != nullptr) return;
  draft.assume(
      fmt::format("The file gives no steps, so the run has torchtitan's default of {}. Change that with "
                  "--set training.tokens=N.",
                  kUsualSteps),
      "training.tokens");
}

void add_recompute(Draft& draft) {
  SourceSettings& source = draft.source;
  const Node* written = source.find("activation_checkpoint.mode");
  const codec::Word modes{{"none", "selective", "full", "memory_budget"}};
  const std::string mode = written != nullptr ? modes.read(*written) : "selective";
  const std::string option = "activation_checkpoint.selective_ac_option";
  const bool by_layer = mode == "selective" && source.text(option) != "op";
  const bool by_operator = !by_layer && mode != "none" && mode != "full";
  draft.put_text("training.recompute", by_layer ? "full" : mode);
  if (by_operator) {
    draft.put_text("training.recompute", "selective");
    draft.put_text("training.selective", "per-op");
  }
  if (mode == "memory_budget")
    source.leave_out("activation_checkpoint.mode", "simulated as selective per-op");
  if (!by_layer) return;
  const int layers = draft.layers() / draft.count("training.pp") / draft.count("training.virtual_stages");
  draft.put_count("training.recompute_layers", std::max(1, layers / source.count(option).value_or(2)),
                  option);
}

void add_precision(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string converters = source.text("model.converters");
  const bool fp8 = source.flag("float8.enable_float8_linear") || matches_any(converters, "*float8* *mx*");
  const Node* parameters = source.find("training.mixed_precision_param");
  const bool wide =
      parameters != nullptr && codec::Word{{"bfloat16", "float32"}}.read(*parameters) == "float32";
  draft.put_text("training.precision", wide ? "fp32" : "bf16");
  if (fp8) draft.put_text("training.precision", "fp8", "model.converters");
  if (source.text("training.mixed_precision_reduce", "float32") != "float32")
    draft.put_flag("training.fp32_grad_reduce", false);
  if (!fp8 && !converters.empty()) source.leave_out("model.converters", "not recognised");
  if (fp8)
    source.leave_out_unread("FP8 is simulated in one way, for all of the layers' GEMMs", kQuantisation);
  source.skip(kQuantisation);
}

void add_kernels(Draft& draft) {
  SourceSettings& source = draft.source;
  const bool enabled = source.flag("compile.enable");
  const bool layers = source.text("compile.components", "model").find("model") != std::string::npos;
  draft.put_flag("training.compile", enabled && layers);
  if (enabled && !layers) source.leave_out("compile.components", "compiling only these is not modelled");
  if (source.flag("debug.moe_force_load_balance")) draft.put_count("training.routing_skew", 0);
}

}  // namespace

void translate(Draft& draft) {
  SourceSettings& source = draft.source;
  rename_old_keys(source);
  translate_model(draft);
  draft.put_text("training.framework", "torchtitan");
  draft.copy_or("training.seq_len", "training.seq_len", 2048);
  const int dp = add_degrees(draft);
  add_batch(draft, dp);
  add_run_length(draft);
  translate_pipeline(draft);
  add_sharding(draft, dp);
  add_recompute(draft);
  add_precision(draft);
  add_kernels(draft);
  source.leave_out(kUnmodelled);
  source.skip(kIrrelevant);
  if (draft.count("training.pp") == 1) source.skip("parallelism.pipeline_parallel_*");
  source.leave_out_unread("not recognised");
}

}  // namespace rehearse::torchtitan
