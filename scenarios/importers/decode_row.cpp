#include <fmt/format.h>

#include <algorithm>

#include "scenarios/importers/benchmark_cells.hpp"
#include "scenarios/importers/model_guess.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

/// Chat and question data sets have prompts of a few hundred tokens.
constexpr double kUsualPrompt = 300;

Serving serving_of(const Cells& cells, const Transformer& model) {
  const std::string engine = cells.word("engine");
  const std::string precision = cells.word("precision");
  Serving serving{.engine = engine.substr(0, engine.find('-')), .tp = cells.count("tp")};
  if (serving.engine != "vllm" && serving.engine != "sglang" && serving.engine != "trtllm")
    throw LeftOut("engines other than vLLM, SGLang and TensorRT-LLM");
  if (precision.starts_with("fp8")) serving.precision = WeightFormat::fp8;
  if (!precision.starts_with("fp8") && !precision.empty() && !precision.ends_with("16"))
    throw LeftOut("4-bit weights");
  if (model.experts > 0 && parse_number(cells.word("ep")) > 1) serving.ep = cells.count("ep");
  if (serving.replica_gpus() != parse_number(cells.word("gpus")) ||
      serving.replica_gpus() > Pool().gpus_per_node)
    throw LeftOut("servers that are not one replica in one node");
  return serving;
}

}  // namespace

// Where prefill or a full cache decides which requests run, the time says more about the scheduler.
void read_decode(const Cells& cells, BenchmarkSeries& series, Timed& point) {
  if (cells.word("batching") == "static" || cells.word(kDecodeLandmark).empty())
    throw LeftOut("static batches");
  const std::optional<std::string> name = match_model(cells.word("model"), cells.catalogue);
  if (!name) throw LeftOut("models that are not in the catalogue");
  DecodeCall call{
      .model = {model_keys().read(cells.catalogue.entry(Shelf::models, Node::scalar(*name)))},
      .batch = codec::Number{0.5, 1e6}.read(cells.node("batch")),
      .prompt_tokens = cells.word("prompt_tokens").empty() ? kUsualPrompt : cells.number("prompt_tokens"),
      .output_tokens = cells.number("output_tokens")};
  call.serving = serving_of(cells, call.model.shape).on(series.pool.gpu);
  if (call.serving.rules() != BatchingRules::vllm) call.serving.graph_batch = call.serving.max_sequences;
  call.model.typical_context = call.prompt_tokens + call.output_tokens / 2;
  if (call.prompt_tokens > 4 * call.output_tokens)
    throw LeftOut("prompts over four times as long as their outputs");
  const Bytes cache = call.model.kv_per_token(call.serving) * call.batch * call.model.typical_context /
                      call.serving.attention_groups();
  if (call.model.weights(call.serving) + cache > 0.9 * series.pool.gpu.memory)
    throw LeftOut("batches beyond the KV cache");

  series.pool.gpus_per_node = call.serving.replica_gpus();
  series.name += fmt::format(" {} {} {} tp {} ep {}", call.serving.engine, *name,
                             name_of(call.serving.precision), call.serving.tp, call.serving.ep);
  point = {std::move(call), cells.number(kDecodeLandmark) * kMillisecond};
}

}  // namespace rehearse
