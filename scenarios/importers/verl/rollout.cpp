#include <fmt/format.h>

#include <cmath>

#include "scenarios/importers/rl/roles.hpp"
#include "scenarios/importers/rl/workload.hpp"
#include "scenarios/importers/verl/verl.hpp"

namespace rehearse::verl {
namespace {

using namespace rl_import;

void put_engine(Draft& draft) {
  const std::string engine = draft.source.text("rollout.name", "vllm");
  if (matches_any(engine, "vllm sglang* trtllm")) {
    draft.put_text("rl.rollout.engine", engine.substr(0, engine.find('_')), "rollout.name");
  } else {
    draft.source.leave_out("rollout.name", "vLLM is simulated instead");
  }
}

void put_eagerness(Draft& draft) {
  if (!draft.source.has("rollout.enforce_eager") && draft.given("rl.rollout.enforce_eager") == nullptr) {
    draft.assume(
        "Generation uses CUDA graphs, as in recent verl. Older releases default to none: for those, add "
        "--set rl.rollout.enforce_eager=true.",
        "rl.rollout.enforce_eager");
  }
  draft.put_flag("rl.rollout.enforce_eager", false);
  copy_flag(draft, "rl.rollout.enforce_eager", "rollout.enforce_eager");
}

void put_max_sequences(Draft& draft) {
  if (draft.copy("rl.rollout.max_sequences", "rollout.max_num_seqs")) return;
  draft.put_count("rl.rollout.max_sequences", 256);
  draft.assume(
      "A replica decodes up to 256 sequences, as in verl 0.9. For older releases, add --set "
      "rl.rollout.max_sequences=1024.",
      "rl.rollout.max_sequences");
}

void put_turns(Draft& draft) {
  SourceSettings& source = draft.source;
  const std::string loop = "rollout.agent.default_agent_loop";
  const bool has_agent = source.text(loop, "single_turn_agent").find("single_turn") == std::string::npos;
  const bool multi_turn = source.flag("rollout.multi_turn.enable");
  const double calls = source.number("logged.tool_calls").value_or(0);
  if (calls >= 0.01 && source.has("logged.tool_seconds") && draft.given("rl.agent.file") == nullptr) {
    draft.put_number("rl.agent.turns", 1 + std::round(100 * calls) / 100, "logged.tool_calls");
    draft.put_text("rl.agent.tool_time",
                   fmt::format("{:.4g} s", *source.number("logged.tool_seconds") / calls),
                   "logged.tool_seconds");
    draft.assume("The log does not say how much of a response came from tools, so all counts as generated.",
                 "rl.agent.tool_tokens");
  } else if (multi_turn || has_agent) {
    leave_out_turns(draft, multi_turn ? "rollout.multi_turn.enable" : loop);
  }
}

}  // namespace

void translate_rollout(Draft& draft) {
  SourceSettings& source = draft.source;
  put_engine(draft);
  draft.copy_or("rl.rollout.tp", "rollout.tensor_model_parallel_size", 2);
  if (source.count("rollout.expert_parallel_size") > 1) {
    draft.copy("rl.rollout.ep", "rollout.expert_parallel_size");
    source.skip("rollout.data_parallel_size");
  }
  put_memory_share(draft, "rollout.gpu_memory_utilization", 0.5);
  put_eagerness(draft);
  put_max_sequences(draft);
  draft.copy_or("rl.rollout.max_batched_tokens", "rollout.max_num_batched_tokens", 8192);
  copy_flag(draft, "rl.rollout.prefix_caching", "rollout.enable_prefix_caching");
  put_precision(draft, "rl.rollout.precision", "rollout.dtype");
  put_precision(draft, "rl.rollout.precision", "rollout.quantization");
  put_precision(draft, "rl.rollout.kv_precision",
                "rollout.engine_kwargs." + draft.text("rl.rollout.engine") + ".kv_cache_dtype");
  put_turns(draft);
}

}  // namespace rehearse::verl
