#include <fmt/format.h>

#include "scenarios/importers/hardware.hpp"
#include "scenarios/importers/rl/workload.hpp"
#include "scenarios/importers/serving/serving.hpp"

namespace rehearse::serving {
namespace {

std::string request_key(const char* name) { return std::string("serving.requests.") + name; }

bool has_own(const Draft& draft, const char* name) { return draft.given(request_key(name)) != nullptr; }

/// The setting of the output, or else of the client; empty if neither has one.
std::string either(const SourceSettings& source, const std::string& of_result, const std::string& of_client) {
  if (source.has("result." + of_result)) return "result." + of_result;
  return source.has("bench." + of_client) && source.peek("bench." + of_client) != "inf" ? "bench." + of_client
                                                                                        : "";
}

// A range ratio r means from 1 - r to 1 + r times the length in vLLM's client, and from r to 1 in SGLang's.
void put_lengths(Draft& draft, const char* key, const char* total, const char* flag, int usual) {
  SourceSettings& source = draft.source;
  const std::optional<double> length = source.number(std::string("bench.") + flag);
  const double ratio = source.number("bench.random-range-ratio").value_or(0);
  const bool from_ratio = length && source.peek("bench.engine") == "sglang";
  const std::optional<double> sum = source.number(std::string("result.") + total);
  if (has_own(draft, key)) return;
  const std::string mean = request_key(key) + ".mean";
  draft.put_number(mean, sum ? std::round(10 * *sum / source.count("result.completed").value_or(1)) / 10
                             : length.value_or(usual) * (from_ratio ? (1 + ratio) / 2 : 1));
  if (const double range = from_ratio ? (1 - ratio) / (1 + ratio) : ratio; length && range > 0)
    draft.put_number(request_key(key) + ".range", range);
  if (length) return;
  draft.assume(
      sum ? fmt::format("The output gives only the mean of {0}, so all are alike. Add --set {1}.sigma=X.",
                        key, request_key(key))
          : fmt::format("The file gives no lengths, so {} is {}. Change that with --set {}=N.", key, usual,
                        request_key(key)),
      request_key(key));
}

}  // namespace

void put_requests(Draft& draft) {
  constexpr int kUsualRequests = 1000;
  constexpr int kUsualClients = 32;
  SourceSettings& source = draft.source;
  if (has_own(draft, "trace")) return;
  put_lengths(draft, "prompt_tokens", "total_input_tokens", "random-input-len", 1024);
  put_lengths(draft, "output_tokens", "total_output_tokens", "random-output-len", 256);
  draft.copy_or(request_key("count"), either(source, "completed", "num-prompts"), kUsualRequests);
  if (has_own(draft, "per_s") || has_own(draft, "concurrency")) return;
  const std::string clients = either(source, "max_concurrency", "max-concurrency");
  if (const std::optional<double> rate = source.number(either(source, "request_rate", "request-rate"))) {
    draft.put_number(request_key("per_s"), *rate);
    if (const std::optional<double> shape = source.number(either(source, "burstiness", "burstiness")))
      draft.put_number(request_key("burstiness"), *shape);
    return source.leave_out(clients, "a rate is simulated without a limit on concurrency");
  }
  if (draft.copy(request_key("concurrency"), clients) || source.has("bench.engine") ||
      source.has("result.completed"))
    return;
  draft.put_count(request_key("concurrency"), kUsualClients);
  draft.assume(fmt::format("The file gives no load, so {} clients send {} requests. Change that with --set "
                           "serving.requests.per_s=X.",
                           kUsualClients, kUsualRequests),
               request_key("concurrency"));
}

void translate(Draft& draft) {
  rl_import::put_model(draft, "model", draft.source.has("model") ? "model" : "result.model_id");
  const int gpus = put_replicas(draft);
  put_requests(draft);
  allot_gpus(draft, {.gpus = gpus, .nodes = draft.source.count("nnodes")});
  draft.source.skip("result.* bench.engine");
}

}  // namespace rehearse::serving
