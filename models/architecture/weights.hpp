#pragma once

#include <cstdint>
#include <vector>

#include "models/architecture/transformer.hpp"
#include "sim/units.hpp"

namespace rehearse {

enum class LayerKind : std::uint8_t { dense, experts };

/// One GPU's share of a weight matrix, or of several alike.
struct Matrix {
  double inputs = 0;
  double outputs = 0;
  bool bias = false;
  double copies = 1;  ///< The experts that this GPU holds.

  [[nodiscard]] double parameters() const { return copies * (inputs + (bias ? 1 : 0)) * outputs; }
};

/// How a layer's weights are cut. The default holds the whole layer.
struct WeightSplit {
  int tp = 1;
  int ep = 1;
  int etp = 1;
};

/// The one list of a layer's weights, from which parameter counts, FLOPs and kernel shapes all follow.
struct LayerWeights {
  std::vector<Matrix> attention;  ///< The last is the output projection.
  std::vector<Matrix> mlp;        ///< Up and down, of the dense MLP or of the shared experts; or none.
  std::vector<Matrix> router;     ///< One or none.
  std::vector<Matrix> experts;    ///< Up and down, or none.
  double vectors = 0;             ///< Parameters of norms and sinks.

  /// All but the routed experts, which are sharded over other ranks.
  [[nodiscard]] std::vector<Matrix> dense_matrices() const;
};

LayerWeights layer_weights(const Transformer& model, LayerKind kind, WeightSplit split = {});

/// Attention heads on one of `ranks` GPUs. With fewer heads than GPUs, each GPU holds a copy of one.
double heads_per_gpu(int heads, int ranks);

double parameters_of(const std::vector<Matrix>& matrices);

/// Every weight, bias and norm, with tied embeddings once.
double parameter_count(const Transformer& model);

/// The parameters that one token meets.
double active_parameter_count(const Transformer& model);

/// Matrix work of a forward pass over `tokens`, in which attention visits `pairs`.
Flops forward_flops(const Transformer& model, double tokens, double pairs);

}  // namespace rehearse
