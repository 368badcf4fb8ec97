#include "models/training/state.hpp"

#include <algorithm>

#include "models/architecture/weights.hpp"
#include "models/training/operators.hpp"

namespace rehearse {
namespace {

Parameters in_matrices(const Recipe& recipe, const std::vector<Matrix>& matrices) {
  double adapters = 0;
  for (const Matrix& matrix : matrices)
    adapters += matrix.copies * recipe.lora_rank * (matrix.inputs + matrix.outputs);
  const double weights = parameters_of(matrices);
  const double trained = recipe.lora_rank > 0 ? adapters : weights;
  return {weights + adapters, trained, recipe.optimizer == Optimizer::muon ? trained : 0};
}

/// Embeddings, norms and routers get no adapters, and Muon leaves them to Adam.
Parameters plain(const Recipe& recipe, double count) { return {count, recipe.lora_rank > 0 ? 0 : count, 0}; }

Holding layer_holding(const TrainingJob& job, int tp, LayerKind kind) {
  const LayerWeights weights = layer_weights(job.model, kind, weight_split(job, tp));
  Holding holding{in_matrices(job.recipe, weights.attention), in_matrices(job.recipe, weights.experts)};
  holding.dense += in_matrices(job.recipe, weights.mlp);
  holding.dense += plain(job.recipe, weights.vectors + parameters_of(weights.router));
  return holding;
}

}  // namespace

Parameters& Parameters::operator+=(const Parameters& other) {
  held += other.held;
  trained += other.trained;
  orthogonalised += other.orthogonalised;
  return *this;
}

Holding& Holding::operator+=(const Holding& other) {
  dense += other.dense;
  experts += other.experts;
  return *this;
}

std::array<Sharding, 2> shardings_of(const StageLayout& stage, double state_share) {
  return {{{&Holding::dense, Scope::shards, Scope::copies, stage.shard, state_share / stage.shard},
           {&Holding::experts, Scope::expert_shards, Scope::expert_copies, stage.expert_shard,
            state_share / stage.expert_shard}}};
}

PartState state_of(const TrainingJob& job, int tp, const Part& part, bool shares_embedding) {
  const Transformer& model = job.model;
  PartState state;
  const auto add = [&state](const Holding& unit, int count) {
    for (int copy = 0; copy < count; ++copy) {
      if (state.units++ == 0) state.first_unit = unit;
      state.total += unit;
      state.last_unit = unit;
      state.largest_unit = std::max(state.largest_unit, unit.held());
    }
  };
  const auto add_layers = [&](LayerKind kind, int count) {
    if (count == 0) return;
    const Holding layer = layer_holding(job, tp, kind);
    add(layer, count);
    state.largest_layer = std::max(state.largest_layer, layer.held());
  };
  const double rows = padded_rows(model.vocab, tp);
  const double head_rows = shares_embedding ? 0 : padded_rows(model.outputs(), tp);
  const double mtp_rows = 2.0 * job.recipe.mtp * model.hidden / tp;
  add({plain(job.recipe, (rows + model.learned_positions) * model.hidden)}, part.first ? 1 : 0);
  add_layers(LayerKind::dense, part.dense_layers);
  add_layers(LayerKind::experts, part.expert_layers);
  add({plain(job.recipe, (head_rows + mtp_rows + 1) * model.hidden)}, part.last ? 1 : 0);
  return state;
}

Bytes optimizer_state(const Recipe& recipe, const Parameters& parameters) {
  const double master_copies = recipe.precision == Precision::fp32 ? 0 : parameters.trained;
  return size_of(Precision::fp32) * (master_copies + 2 * parameters.trained - parameters.orthogonalised);
}

Bytes reduced_size(const Recipe& recipe) {
  // Sharded gradients are reduced as backward makes them, and only then accumulated.
  const bool accumulated_first = !placement_of(recipe.zero).gradients_sharded;
  return recipe.fp32_grad_reduce.value_or(recipe.fp32_grad_accum && accumulated_first)
             ? size_of(Precision::fp32)
             : recipe.element_size();
}

}  // namespace rehearse
