#include "models/inference/iteration_costs.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rehearse {
namespace {

constexpr Bytes kActivation = size_of(Precision::bf16);

Span span_of(const Topology& topology, Pattern pattern, GpuRange gpus, int size) {
  if (size == 1) return {};
  std::vector<Group> groups;
  for (int first = gpus.first; first < gpus.end(); first += size)
    groups.push_back(GpuRange{first, size}.numbers());
  return route_groups(topology, pattern, groups).span;
}

/// Sizes within 2% of each other are priced as one. Engines pad batches too, to the sizes of their graphs.
int padded(int tokens) {
  constexpr int kExactBits = 6;
  const int unit =
      1 << std::max(0, static_cast<int>(std::bit_width(static_cast<unsigned>(tokens))) - kExactBits - 1);
  return (tokens + unit - 1) / unit * unit;
}

}  // namespace

ServingSite site_of(const Topology& topology, const Serving& serving, GpuRange gpus) {
  const int whole = serving.replica_gpus();
  return {topology.site(gpus.first).pool, span_of(topology, Pattern::rings, gpus, serving.tp),
          span_of(topology, Pattern::all_to_all, gpus, serving.attention_groups() > 1 ? whole : 1)};
}

IterationCosts::IterationCosts(const ServedModel& model, const Serving& serving, const Cluster& cluster,
                               const ServingSite& site, const Constants& constants)
    : model_(model),
      serving_(serving),
      site_(site),
      hardware_(constants.pools[site.pool]),
      engine_(constants.engine.value()),
      kernels_(cluster.pools[site.pool].gpu, hardware_.gpu, Kernels::Load::burst) {
  price_attention();
  price_host(constants);
}

// The kernels are linear in sequences, in context and in pairs, so a large call gives each slope.
void IterationCosts::price_attention() {
  constexpr double kMany = 1e6;
  const Transformer& shape = model_.shape;
  const Attention prefill{.heads = heads_per_gpu(shape.heads, serving_.tp),
                          .kv_heads = heads_per_gpu(shape.key_heads(), serving_.tp),
                          .key_dim = 1.0 * shape.key_dim(),
                          .value_dim = 1.0 * shape.value_dim()};
  Attention decode = prefill;
  if (shape.mla) {
    decode.kv_heads = 1;
    decode.key_dim = shape.mla->kv_rank + shape.mla->rotary_dim;
    decode.value_dim = shape.mla->kv_rank;
  }
  const double layers = model_.attending_layers();
  const double stored_share = model_.kv_per_token(serving_) /
                              (kActivation * layers * decode.kv_heads * (decode.key_dim + decode.value_dim));
  const auto decoding = [&](double sequences, double context) {
    Attention call = decode;
    call.queries = sequences;
    call.keys = context * stored_share;
    call.pairs = context;
    return kernels_.attention_decode(call) * engine_.attention_time;
  };
  attention_launch_ = shape.layers * decoding(0, 0);
  per_sequence_ = shape.layers * (decoding(kMany, 0) - decoding(0, 0)) / kMany;
  per_context_token_ = layers * (decoding(0, kMany) - decoding(0, 0)) / kMany;
  Attention long_prefill = prefill;
  long_prefill.pairs = kMany;
  per_prefill_pair_ = layers * engine_.attention_time *
                      (kernels_.attention_forward(long_prefill) - kernels_.attention_forward(prefill)) /
                      kMany;
}

void IterationCosts::price_host(const Constants& constants) {
  constexpr double kExpertLayerLaunches = 1.5;
  const Seconds microsecond = hardware_.gpu.host_time * kMicrosecond;
  host_per_iteration_ = engine_.iteration_us * microsecond;
  host_per_sequence_ = engine_.sequence_us * microsecond;
  if (!constants.loop) return;
  const LoopConstants& loop = *constants.loop;
  host_per_iteration_ += loop.iteration_us * microsecond;
  host_per_sequence_ += loop.sequence_us * microsecond;
  if (!serving_.enforce_eager) return;
  const double layers = model_.shape.layers + (kExpertLayerLaunches - 1) * model_.shape.expert_layers();
  launches_ = layers * loop.eager_layer_us * (model_.lora_rank > 0 ? loop.lora_launches : 1) * microsecond;
  launches_per_sequence_ = loop.eager_sequence_us * microsecond;
}

Seconds IterationCosts::products(const std::vector<Matrix>& matrices, double rows, double copies) const {
  const Precision precision = serving_.precision;
  const double rank = model_.lora_rank;
  Seconds time;
  for (const Matrix& matrix : matrices) {
    time += kernels_.gemm(
        {rows, matrix.outputs, matrix.inputs, precision, copies, true, size_of(precision) < kActivation});
    if (rank == 0) continue;
    time += kernels_.gemm({rows, rank, matrix.inputs, Precision::bf16, copies}) +
            kernels_.gemm({rows, matrix.outputs, rank, Precision::bf16, copies});
  }
  return time;
}

// Only the experts that some token picks are read, and all ranks wait for the one that has the most of those.
Seconds IterationCosts::routed_experts(const LayerWeights& weights, double tokens) const {
  const Transformer& shape = model_.shape;
  const double picks = tokens * shape.top_k / shape.experts;
  const double picked =
      1 - std::pow(1 - 1.0 * shape.top_k / shape.experts, 1 + (tokens - 1) * engine_.routing_variety);
  const double local = weights.experts.front().copies;
  const double excess = std::sqrt(2 * std::log(serving_.ep) * local * picked * (1 - picked));
  return products(weights.experts, picks / picked, std::clamp(local * picked + excess, 1.0, local));
}

Seconds IterationCosts::collective(Collective kind, Bytes size, const Span& span) const {
  if (span.ranks == 1) return {};
  Traffic traffic = traffic_of(kind, size, span, hardware_);
  if (span.domains == 1) traffic.latency *= engine_.collective_latency;
  return traffic.alone(span);
}

IterationCosts::Work IterationCosts::layer(LayerKind kind, double tokens) const {
  // Two norms with their residuals, rotary embedding and the activation function, each fused.
  constexpr double kHiddenVectorsMoved = 20;
  const Transformer& shape = model_.shape;
  const LayerWeights weights = layer_weights(shape, kind, serving_.split());
  const double rows = std::ceil(tokens / serving_.attention_groups());
  const Bytes hidden = kActivation * rows * shape.hidden;
  Work work{products(weights.dense_matrices(), rows) * engine_.gemm_time + engine_.layer_us * kMicrosecond +
                kernels_.stream(hidden * kHiddenVectorsMoved),
            2 * collective(Collective::all_reduce, hidden, site_.tensor)};
  if (kind == LayerKind::dense) return work;
  const Bytes routed = hidden * shape.top_k;
  work.matrices += routed_experts(weights, tokens) * engine_.expert_time +
                   engine_.expert_layer_us * kMicrosecond +
                   kernels_.stream(4 * routed * serving_.attention_groups() / serving_.ep);
  work.traffic += 2 * collective(Collective::all_to_all, routed / serving_.tp, site_.expert);
  return work;
}

const IterationCosts::Work& IterationCosts::layers(int tokens) {
  const auto [entry, is_new] = layers_.try_emplace(padded(tokens));
  if (!is_new) return entry->second;
  const auto add = [this, entry = entry](LayerKind kind, int count) {
    if (count == 0) return;
    const Work one = layer(kind, entry->first);
    entry->second.matrices += count * one.matrices;
    entry->second.traffic += count * one.traffic;
  };
  add(LayerKind::dense, model_.shape.layers - model_.shape.expert_layers());
  add(LayerKind::experts, model_.shape.expert_layers());
  return entry->second;
}

// The logits are gathered, so sampling does not get faster with more ranks.
const IterationCosts::Work& IterationCosts::head(int sequences) {
  const auto [entry, is_new] = heads_.try_emplace(padded(sequences));
  if (!is_new) return entry->second;
  const Transformer& shape = model_.shape;
  const double rows = std::ceil(1.0 * entry->first / serving_.attention_groups());
  const double logits = rows * shape.vocab;
  entry->second = {
      kernels_.gemm({rows, 1.0 * shape.vocab / serving_.tp, 1.0 * shape.hidden}) * engine_.gemm_time +
          kernels_.stream(Bytes(engine_.logit_traffic) * logits),
      collective(Collective::all_gather, kActivation * logits, site_.tensor)};
  return entry->second;
}

// Each attention group has its own sequences, and its own process to schedule them.
Pace IterationCosts::pace_of(const Iteration& iteration) {
  const int sequences = std::max(1, iteration.sequences);
  const Work& body = layers(std::max(1, iteration.sequences + iteration.prefill_tokens));
  const Work& logits = head(sequences);
  const double groups = std::min(sequences, serving_.attention_groups());
  const double prefilling_groups = std::clamp(iteration.prompts, 1, serving_.attention_groups());
  const Seconds decoding = (per_sequence_ * sequences + per_context_token_ * iteration.context) / groups;
  const Seconds prefilling = per_prefill_pair_ * iteration.prefill_pairs / prefilling_groups;
  return {.matrices = (body.matrices + logits.matrices) / site_.speed,
          .traffic = body.traffic + logits.traffic,
          .attention = attention_launch_ + (decoding + prefilling) / site_.speed,
          .growth = per_context_token_ * iteration.sequences / (groups * site_.speed),
          .launches = launches_ + launches_per_sequence_ * sequences / groups,
          .host = host_per_iteration_ + host_per_sequence_ * sequences / groups};
}

}  // namespace rehearse
