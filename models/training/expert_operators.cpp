#include <algorithm>
#include <cmath>

#include "models/training/operator_builder.hpp"

namespace rehearse {
namespace {

/// The load of the busiest GPU over the mean: the largest of `ep` sums of its experts' loads. A capacity pads
/// every expert to the same load, and drops what is beyond.
double routing_imbalance(const OperatorContext& context, const Layer& layer) {
  const Recipe& recipe = context.job.recipe;
  const double ep = context.split.ep;
  const double local_experts = layer.experts / ep;
  const double skew = recipe.routing_skew.value_or(context.job.constants.routing_skew());
  return recipe.expert_capacity.value_or(
      std::min(ep, 1 + skew * std::sqrt(2 * std::log(ep) / local_experts)));
}

/// How many of `targets` a token reaches with `choices` picks.
double expected_hits(double targets, double choices) {
  return targets * (1 - std::pow(1 - 1 / targets, choices));
}

/// A plain all-to-all sends a token once for each expert. DeepEP sends it once to each node and to each GPU.
Exchange dispatch_of(const OperatorContext& context, const Layer& layer, double count, Bytes each) {
  const Bytes tokens = each * count;
  const WeightSplit& split = context.split;
  if (context.job.recipe.dispatch == Dispatch::all_to_all) {
    return {Scope::expert, Collective::all_to_all, tokens * layer.top_k};
  }
  const Pool& pool = context.job.cluster.pools[context.pool];
  const double domains = std::ceil(1.0 * split.ep * split.etp / (pool.gpus_per_node * pool.scale_up_nodes));
  const double allowed =
      std::min<double>(domains, context.job.model.expert_node_limit.value_or(layer.experts));
  const double gpus_hit = expected_hits(split.ep * allowed / domains, layer.top_k);
  const double share_for_a_domain = expected_hits(allowed, layer.top_k) / domains;
  return {.scope = Scope::expert,
          .collective = Collective::all_to_all,
          .size = tokens * gpus_hit,
          .per_domain = tokens * share_for_a_domain,
          .tokens_per_domain = count * share_for_a_domain};
}

// Each expert picks its tokens, which the host must count first, and adds its results to theirs.
void add_loop(const OperatorContext& context, std::vector<Matrix> matrices, double rows,
              OperatorBuilder& builder) {
  const double experts = matrices.front().copies;
  for (Matrix& matrix : matrices) matrix.copies = 1;
  const auto first = std::ssize(builder.result.list);
  builder.add({.launches = builder.launches_for(context.job.constants.framework.expert_loop_us)});
  builder.mlp(matrices, rows);
  for (Operator& op : std::span(builder.result.list).subspan(first)) {
    repeat(op, experts);
    op.waits_for_host = !context.job.recipe.expert_capacity;
  }
}

// Tokens go out in the type of `dtypes.dispatch`, and so do the results' gradients. What returns is summed,
// and so stays wide.
void add_exchanges(const OperatorContext& context, const Layer& layer, double width, double rows,
                   OperatorBuilder& builder) {
  const Recipe& recipe = context.job.recipe;
  const WeightSplit& split = context.split;
  const double tokens = context.batch.tokens / split.tp;
  const Bytes element = recipe.element_size();
  if (split.ep > 1) {
    const Bytes outwards = recipe.dtypes.dispatch == Dtype::fp8 ? size_of(Dtype::fp8) : element;
    Exchange there_and_back = dispatch_of(context, layer, tokens * routing_imbalance(context, layer),
                                          (outwards + element) / 2 * width);
    there_and_back.calls = 2;
    builder.exchange(there_and_back);
  }
  if (split.etp > 1) {
    const Bytes gathered = element * width * (split.ep > 1 ? rows : tokens * split.etp);
    // Without scopes of its own, a dense model's ranks gather for a teacher's experts as they do for any MLP.
    const Scope scope = context.job.model.experts > 0 ? Scope::expert_tensor : Scope::tensor;
    builder.exchange({scope, Collective::all_gather, gathered});
    builder.exchange({scope, Collective::reduce_scatter, gathered});
  }
}

}  // namespace

void add_routed_experts(const OperatorContext& context, const Layer& layer, const LayerWeights& weights,
                        OperatorBuilder& builder) {
  const Matrix& up = weights.experts.front();
  const double tokens = context.batch.tokens / context.split.tp;
  const double rows = tokens * context.split.etp * layer.top_k * routing_imbalance(context, layer);
  const Bytes row = context.job.recipe.element_size() * up.inputs;
  const Bytes permuted = row * (rows + tokens * layer.top_k);

  builder.block = {Module::moe, Module::router};
  for (const Matrix& matrix : weights.router) builder.plain_linear(matrix, tokens);
  builder.add({.launches = builder.launches_for(context.job.constants.framework.routing_us)});

  builder.block = {Module::moe, Module::experts};
  builder.elementwise({}, permuted, permuted, builder.kept_as_input({&up, 1}) * rows * up.inputs);
  if (context.job.recipe.loops_over_experts()) {
    add_loop(context, weights.experts, rows / up.copies, builder);
  } else {
    builder.mlp(weights.experts, rows / up.copies);
  }

  // A fused activation applies the router's weights. Otherwise the sum does, and keeps what it weighs.
  builder.block = {Module::moe};
  builder.elementwise({}, permuted, permuted, builder.fuses_activation() ? Bytes() : row * rows).scratch =
      2 * row * rows;
  add_exchanges(context, layer, up.inputs, rows, builder);
}

}  // namespace rehearse
