#include <algorithm>
#include <cmath>

#include "models/training/operator_builder.hpp"

namespace rehearse {
namespace {

using Role = Operator::Role;

// Softmax stays at higher precision, so FP8 gives less than twice the speed (FlashAttention-3, arXiv
// 2407.08608).
constexpr double kFp8AttentionSpeed = 1.4;

/// Attention as this GPU computes it: all-to-all trades its share of the tokens for a share of the heads.
Attention shape_of(const OperatorContext& context, const Heads& heads, const KeyReach& reach) {
  const MicroBatch& batch = context.batch;
  const int trade = context.job.recipe.cp_mode == ContextMode::all_to_all ? batch.ring : 1;
  const double queries = batch.tokens * trade;
  return {.queries = queries,
          .keys = queries / reach.tokens_per_key,
          .pairs = reach.pairs(batch.length()) * (queries / batch.length()),
          .heads = heads_per_gpu(heads.queries, trade),
          .kv_heads = heads_per_gpu(heads.keys, trade),
          .key_dim = heads.key_dim,
          .value_dim = heads.value_dim};
}

/// Two batched GEMMs without a mask, with softmax and dropout on scores that go through memory.
Operator unfused_attention(const OperatorContext& context, const Kernels& kernels, const Attention& shape) {
  const Recipe& recipe = context.job.recipe;
  const double length = context.batch.length() / (context.bidirectional ? 2 : 1);
  const double keys = length * shape.keys / shape.queries;
  const double matrices = shape.heads * shape.queries / length;
  const auto product = [&](double m, double n, double k) {
    return kernels.gemm({m, n, k, recipe.base_precision(), matrices, std::fmod(shape.key_dim, 8) == 0});
  };
  const Seconds scores = product(length, keys, shape.key_dim);
  const Seconds values = product(length, shape.value_dim, keys);

  // Megatron's kernel takes only 16-bit scores, and leaves others to PyTorch.
  const bool fused = (recipe.fused_softmax && recipe.precision != Precision::fp32) || recipe.compile;
  const Bytes tensor = recipe.element_size() * matrices * length * keys;
  const Bytes mask = Bytes(1) * matrices * length * keys;
  const Bytes scale_mask_and_casts = fused ? Bytes() : 8 * tensor;
  const double waste = context.job.constants.framework.score_traffic;
  return {.role = Role::attention,
          .forward = scores + values + kernels.stream((4 * tensor + mask + scale_mask_and_casts) * waste),
          .input_gradient =
              scores + 3 * values + kernels.stream((5 * tensor + mask + scale_mask_and_casts) * waste),
          .kept = fused ? 2 * tensor + mask : tensor + 4 * mask,  // A plain softmax is 32-bit.
          .scratch = (fused ? 1 : 3) * tensor,
          .launches = fused ? 4.0 : 6.0};
}

/// One kernel for each of the ring's `blocks` of keys, and a 32-bit merge of each further block's output.
Operator fused_attention(const Recipe& recipe, const Kernels& kernels, Attention shape, int blocks) {
  const double speed = kernels.speed_of(recipe.attention) * (recipe.fp8_attention ? kFp8AttentionSpeed : 1);
  shape.pairs /= blocks;
  const Seconds merges =
      (blocks - 1) * kernels.stream(Bytes(10) * shape.queries * shape.heads * shape.value_dim);
  return {.role = Role::attention,
          .forward = blocks * kernels.attention_forward(shape, speed) + merges,
          .input_gradient = blocks * kernels.attention_backward(shape, speed) + merges,
          .kept = Bytes(4) * shape.queries * shape.heads,
          .launches = static_cast<double>(blocks)};
}

Seconds whole_time(const Operator& op) { return op.forward + op.input_gradient; }

// A sparse kernel gathers its keys in their cached form. Short sequences are faster under a plain mask.
Operator core_operator(const OperatorContext& context, const Kernels& kernels, const AttentionCore& core,
                       int blocks) {
  const Recipe& recipe = context.job.recipe;
  const Attention shape = shape_of(context, core.heads, core.reach);
  if (core.only_scores())
    return {.role = Role::attention,
            .forward = fused_attention(recipe, kernels, shape, blocks).forward,
            .launches = 3};
  if (recipe.attention == AttentionKernel::unfused) return unfused_attention(context, kernels, shape);
  if (core.reach.limit != KeyReach::Limit::selection) return fused_attention(recipe, kernels, shape, blocks);
  const KeyReach unlimited{.tokens_per_key = core.reach.tokens_per_key};
  Operator op = std::ranges::min(
      fused_attention(recipe, kernels, shape_of(context, core.on_cache, core.reach), blocks),
      fused_attention(recipe, kernels, shape_of(context, core.heads, unlimited), blocks), {}, whole_time);
  op.kept += Bytes(4) * context.batch.tokens * core.reach.read_at(context.batch.length());  // The choice.
  return op;
}

/// The ranks of a ring whose keys a rank's queries see. A window or a chunk needs only the nearest.
int blocks_of(const OperatorContext& context, const KeyReach& reach) {
  const int ring = context.batch.ring;
  if (context.job.recipe.cp_mode == ContextMode::all_to_all) return 1;
  if (reach.limit != KeyReach::Limit::window && reach.limit != KeyReach::Limit::chunk) return ring;
  return static_cast<int>(std::min<double>(ring, 1 + std::ceil(reach.keys * ring / context.batch.length())));
}

}  // namespace

void add_attention_core(const OperatorContext& context, const AttentionCore& core, bool last,
                        OperatorBuilder& builder) {
  const Bytes element = context.job.recipe.element_size();
  const Attention shape = shape_of(context, core.heads, core.reach);
  const int blocks = blocks_of(context, core.reach);
  const Bytes keys_and_values = element * shape.keys * shape.kv_heads * (shape.key_dim + shape.value_dim);
  const Bytes inputs = element * shape.queries * shape.heads * shape.key_dim + keys_and_values;
  const Bytes output = element * shape.queries * shape.heads * shape.value_dim;

  // Rotary embedding and changes of layout. The output projection keeps attention's result.
  if (last) builder.elementwise({}, inputs + output, inputs + output, output).role = Role::attention;
  Operator op = core_operator(context, builder.kernels(), core, blocks);
  scale_time(op, context.job.constants.pools[context.pool].site.attention_time);
  op = builder.add(op, {Module::attention});
  const Modules within = op.within;

  if (blocks > 1) {
    const double hops = blocks - 1;
    const Bytes block =
        core.reach.limit == KeyReach::Limit::selection ? element * shape.keys * core.cached : keys_and_values;
    builder.result.forward.push_back(
        {Scope::context, Collective::send, block, hops, {}, op.forward / blocks, within});
    if (!core.only_scores())
      builder.result.backward.push_back(
          {Scope::context, Collective::send, 2 * block, hops, {}, op.input_gradient / blocks, within});
  } else if (context.batch.ring > 1) {
    builder.exchange(
        {Scope::context, Collective::all_to_all, last || core.only_scores() ? inputs : keys_and_values},
        within);
    if (last) builder.exchange({Scope::context, Collective::all_to_all, output}, within);
  }
}

// Backward computes the chunks' states again, so only the scan's inputs and its output are kept.
void add_scan(const OperatorContext& context, const Scan& scan, OperatorBuilder& builder) {
  const Bytes vector = context.job.recipe.element_size() * context.batch.tokens;
  const Heads& heads = scan.heads;
  const Bytes output = vector * heads.queries * heads.value_dim;
  const Bytes inputs = output + 2 * vector * heads.keys * heads.key_dim;
  if (const Bytes convolved = vector * scan.convolved; convolved > Bytes())
    builder.elementwise({}, 2 * convolved, 4 * convolved, convolved).role = Role::attention;
  const ChunkedScan shape{context.batch.tokens, heads.queries, heads.key_dim, heads.value_dim,
                          scan.state_products};
  builder.add({.role = Role::attention,
               .forward = builder.kernels().scan_forward(shape),
               .input_gradient = builder.kernels().scan_backward(shape),
               .kept = output,
               .launches = 6},
              {Module::attention});
  if (context.batch.ring == 1) return;
  builder.exchange({Scope::context, Collective::all_to_all, inputs + output}, {Module::attention});
  builder.exchange({Scope::context, Collective::all_to_all, output}, {Module::attention});
}

}  // namespace rehearse
