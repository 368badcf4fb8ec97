#include "scenarios/importers/serving_row.hpp"

#include <fmt/format.h>

#include <cmath>

#include "scenarios/document.hpp"
#include "scenarios/files/patterns.hpp"
#include "scenarios/keys/keys.hpp"
#include "scenarios/references.hpp"

namespace rehearse {
namespace {

class ServingRow {
 public:
  explicit ServingRow(const RunRow& row)
      : row_(row),
        model_(model_keys().read(
            expand_model(row.cell("model").value_or(row.required("model")), row.catalogue))),
        gpus_(codec::Count{1, kMostGpus}.read(row.required("gpus"))),
        prefill_gpus_(count("prefill_gpus", 0, 0)),
        engine_(row.word("engine").value_or(Node::scalar("vllm", row.place))) {}

  Node scenario() {
    Node document = Node::block(row_.place);
    document.put("model", row_.cell("model").value());
    const std::string gpu = row_.required("gpu").text;
    document.put("cluster", row_.cluster(gpu.starts_with("gb2") || gpu.starts_with("gb3")));
    declare_entry("engines", engine_.text, document);
    Node serving = Node::block(row_.place);
    serving.put("replicas", replicas());
    serving.put("requests", requests());
    if (const std::optional<double> window = number("window_s", 1e-3))
      serving.put("stop_after", seconds(*window));
    document.put("serving", std::move(serving));
    return document;
  }

 private:
  [[nodiscard]] std::string text(const char* column) const { return row_.word(column).value_or(Node()).text; }
  [[nodiscard]] Node scalar(std::string text) const { return Node::scalar(std::move(text), row_.place); }
  [[nodiscard]] Node seconds(double value) const { return scalar(fmt::format("{} s", value)); }

  [[nodiscard]] int count(const std::string& column, int fallback, int least = 1) const {
    const std::optional<Node> cell = row_.word(column);
    return cell ? codec::Count{least, kMostRequests}.read(*cell) : fallback;
  }

  [[nodiscard]] std::optional<double> number(const char* column, double least = 0) const {
    const std::optional<Node> cell = row_.word(column);
    return cell ? std::optional(codec::Number{least, 1e9}.read(*cell)) : std::nullopt;
  }

  void assume(std::string note) const {
    if (std::ranges::count(row_.notes, note) == 0) row_.notes.push_back(std::move(note));
  }

  // The wider replicas come first, so that none straddles two nodes.
  [[nodiscard]] Node replicas() const {
    const int decode_gpus = count("decode_gpus", gpus_ - prefill_gpus_);
    if (prefill_gpus_ >= gpus_ || decode_gpus + prefill_gpus_ != gpus_)
      codec::refuse_value(row_.required("gpus"), "the sum of prefill_gpus and decode_gpus");
    auto [decode, decode_width] = replicas_of("", decode_gpus);
    if (prefill_gpus_ == 0) return decode;
    auto [prefill, prefill_width] = replicas_of("prefill_", prefill_gpus_);
    decode.put("role", scalar("decode"));
    prefill.put("role", scalar("prefill"));
    return decode_width >= prefill_width ? Node::list({decode, prefill}) : Node::list({prefill, decode});
  }

  /// With the GPUs of one. A degree that is not given is what the others leave.
  [[nodiscard]] std::pair<Node, int> replicas_of(const std::string& side, int gpus) const {
    const int pp = side.empty() ? count("pp", 1) : 1;
    const int replicas = count(side + "replicas", 0);
    const int given_groups = count(side + "attention_dp", 0);
    const int width = gpus / std::max(1, replicas) / pp;
    const int tp = count(side + "tp", std::max(1, width / std::max(1, given_groups)));
    const int ep = model_.experts > 0 ? count(side + "ep", 1) : 1;
    const int groups = given_groups > 0 ? given_groups : std::max(1, ep / tp);
    if (replicas > 0 && 1.0 * replicas * tp * pp * groups != gpus)
      codec::refuse_value(
          row_.required(side + "replicas"),
          fmt::format("a number that gives {} GPUs, with {}tp, pp and {}attention_dp", gpus, side, side));
    Node block = Node::block(row_.place);
    block.put("engine", engine_);
    for (const auto& [key, value] :
         {std::pair("gpus", gpus), {"tp", tp}, {"pp", pp}, {"ep", ep}, {"attention_dp", groups}})
      put_number(block, key, value);
    if (ep > 1 && model_.experts % ep != 0) {
      put_number(block, "redundant_experts", ep - model_.experts % ep);
      assume("Where ep does not divide the experts, redundant ones are assumed to fill the GPUs.");
    }
    put_precisions(block);
    put_limits(groups, gpus / tp / pp, block);
    if (const int drafts = count("speculative_tokens", 0, 0); drafts > 0)
      put_number(block, "speculation", drafts);
    return {block, static_cast<int>(std::min(1.0 * kMostGpus, 1.0 * tp * pp * groups))};
  }

  // Checkpoints of 4 bits leave attention wider where it has sinks or is latent.
  void put_precisions(Node& block) const {
    const std::optional<Node> precision = row_.word("precision");
    if (precision) block.put("precision", *precision);
    if (text("precision") == "fp4" && model_.experts > 0 && (model_.attention_sinks || model_.mla)) {
      block.put("expert_precision", *precision);
      block.put("precision", scalar(model_.mla ? "fp8" : "bf16"));
    }
    if (const std::optional<Node> cache = row_.word("kv_precision")) {
      block.put("kv_precision", *cache);
    } else if (matches_any(text("precision"), "fp8 fp4") && (prefill_gpus_ > 0 || engine_.text == "trtllm")) {
      block.put("kv_precision", scalar("fp8"));
      assume("A quantised model on TensorRT-LLM, or with prefill replicas, is assumed to have an FP8 cache.");
    }
  }

  // SGLang takes its limits for all attention groups together. vLLM planned ahead only from release 0.14 on.
  void put_limits(int groups, int all_groups, Node& block) const {
    const bool sglang = engine_.text == "sglang";
    const int divisor = sglang ? groups : 1;
    if (const int tokens = count("max_batch_tokens", 0); tokens > 0)
      put_number(block, "max_batched_tokens", std::max(64, tokens / divisor));
    if (const int sequences = count("max_seqs", 0); sequences > 0)
      put_number(block, "max_sequences", std::max(1, sequences / divisor));
    if (sglang && prefill_gpus_ > 0) {
      if (block.find("max_batched_tokens") == nullptr) put_number(block, "max_batched_tokens", 16384);
      if (block.find("max_sequences") == nullptr)
        put_number(block, "max_sequences",
                   std::clamp(2 * count("concurrency", 0) / std::max(1, all_groups), 512, 1 << 16));
      assume("With prefill replicas, SGLang's limits are assumed to be raised for each attention group.");
    }
    if (sglang || engine_.text == "trtllm") {
      put_number(block, "graph_batch", 1 << 16);
      assume(
          "CUDA graphs of SGLang and TensorRT-LLM are assumed to cover every decoding batch, as benchmarks "
          "set them.");
    }
    if (engine_.text == "vllm" &&
        matches_any(text("engine_version"), "0.[0-9].* 0.[0-9] 0.1[0-3].* 0.1[0-3]"))
      block.put("overlap_scheduling", scalar("false"));
  }

  /// `spread` is the standard deviation over the mean.
  [[nodiscard]] Node lengths(const char* column, double spread) const {
    constexpr double kWidestUniform = 0.3;
    Node block = Node::block(row_.place);
    block.put("mean", row_.required(column));
    const bool uniform =
        text("lengths") == "uniform" || (text("lengths").empty() && spread <= kWidestUniform);
    if (spread > 0 && uniform) put_number(block, "range", std::min(1.0, spread * std::sqrt(3.0)));
    if (spread > 0 && !uniform) put_number(block, "sigma", std::sqrt(std::log1p(spread * spread)));
    return block;
  }

  [[nodiscard]] Node requests() const {
    Node block = Node::block(row_.place);
    const double spread = number("length_spread").value_or(0);
    block.put("prompt_tokens", lengths("prompt_tokens", number("prompt_spread").value_or(spread)));
    block.put("output_tokens", lengths("output_tokens", spread));
    if (const std::optional<Node> cached = row_.word("prefix_cached"); cached && codec::Flag::read(*cached))
      put_number(block, "shared_prefix", std::max(1.0, std::floor(0.98 * number("prompt_tokens").value())));
    const std::optional<Node> arrivals = row_.word("arrivals");
    if (arrivals && codec::Word{{"closed", "burst", "poisson", "even"}}.read(*arrivals) == "even")
      block.put("arrivals", *arrivals);
    const int clients = count("concurrency", 0);
    const std::optional<double> rate =
        text("request_rate") == "inf" ? std::nullopt : number("request_rate", 1e-6);
    if (rate) put_number(block, "per_s", *rate);
    if (clients > 0 && !rate) put_number(block, "concurrency", clients);
    if (clients > 0 && rate)
      assume("A row with a request_rate is simulated without its limit on concurrency.");
    put_size(clients, rate, block);
    return block;
  }

  // With a window, `requests` counts those that ended, which is a result.
  void put_size(int clients, std::optional<double> rate, Node& block) const {
    constexpr double kRequestsOfAClient = 10;
    constexpr double kUsualSeconds = 120;
    const std::optional<double> window = number("window_s", 1e-3);
    if (window && (rate || clients > 0)) return void(block.put("duration", seconds(*window)));
    if (row_.word("requests") || (!rate && clients == 0))
      return void(block.put("count", row_.required("requests")));
    put_number(block, "count",
               std::ceil(rate ? std::max(100.0, kUsualSeconds * *rate) : kRequestsOfAClient * clients));
    assume(rate ? "requests is not given, and the load is assumed to last two minutes."
                : "requests is not given, and each client is assumed to send ten.");
  }

  const RunRow& row_;
  Transformer model_;
  int gpus_;
  int prefill_gpus_;
  Node engine_;
};

}  // namespace

std::vector<Field> serving_fields() {
  std::vector<Field> fields;
  for (const char* column : {"tp", "pp", "ep", "attention_dp", "replicas", "prefill_gpus", "decode_gpus",
                             "prefill_replicas", "prefill_tp", "prefill_ep", "prefill_attention_dp",
                             "max_batch_tokens", "max_seqs", "concurrency", "requests", "speculative_tokens"})
    fields.push_back({column, CellType::whole});
  for (const char* column : {"prompt_tokens", "output_tokens", "length_spread", "prompt_spread", "window_s"})
    fields.push_back({column, CellType::number});
  for (const char* column :
       {"engine", "precision", "kv_precision", "request_rate", "arrivals", "lengths", "prefix_cached"})
    fields.push_back({column, CellType::other});
  fields.push_back({"engine_version", CellType::label});
  return fields;
}

Node serving_scenario_of(const RunRow& row) { return ServingRow(row).scenario(); }

}  // namespace rehearse
