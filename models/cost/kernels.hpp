#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "models/cost/constants.hpp"
#include "platforms/gpu.hpp"

// The time of single kernels on one GPU, without the host's time to launch them.
namespace rehearse {

enum class AttentionKernel : std::uint8_t { unfused, flash1, flash2, flash3, cudnn };

inline const auto& names_of(AttentionKernel /*unused*/) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"unfused", "flash1", "flash2", "flash3", "cudnn"});
  return kNames;
}

/// `batch` products C[m,n] = A[m,k] B[k,n] in one kernel.
struct Gemm {
  double m = 0;
  double n = 0;
  double k = 0;
  Precision precision = Precision::bf16;
  double batch = 1;
  bool aligned = true;               ///< False if the rows in memory are not multiples of 8 elements.
  bool quantises_input = false;      ///< A kernel before it casts A from 16 bits.
  std::optional<Bytes> weight_size;  ///< Of an element of B, if that is stored in a format of its own.

  [[nodiscard]] Bytes b_size() const { return weight_size.value_or(size_of(precision)); }
};

/// One layer's attention over some sequences, with the heads that this GPU has.
struct Attention {
  double queries = 0;
  double keys = 0;
  double pairs = 0;  ///< Query-key pairs that the mask leaves.
  double heads = 0;
  double kv_heads = 0;
  double key_dim = 0;
  double value_dim = 0;
};

/// One layer's linear attention or state space, with the heads that this GPU has.
struct ChunkedScan {
  double tokens = 0;
  double heads = 0;
  double key_dim = 0;
  double value_dim = 0;
  double state_products = 0;  ///< With each head's state, for a token.
};

/// (a^p + b^p)^(1/p): the sum at p = 1, and the larger as p grows.
Seconds smooth_max(Seconds a, Seconds b, double exponent);

/// A GPU, at the clock of a short benchmark or of a long run.
class Kernels {
 public:
  enum class Load : std::uint8_t { burst, sustained };

  /// Both references must outlive this.
  Kernels(const Gpu& gpu, const GpuConstants& constants, Load load);

  /// Whole waves of the best tile shape over the SMs, against the time to move each operand once.
  [[nodiscard]] Seconds gemm(const Gemm& gemm) const;

  /// A memory-bound kernel that reads and writes `traffic` in all.
  [[nodiscard]] Seconds stream(Bytes traffic) const;

  /// Fused attention, at `speed` relative to the GPU's best kernel.
  [[nodiscard]] Seconds attention_forward(const Attention& shape, double speed = 1) const;
  [[nodiscard]] Seconds attention_backward(const Attention& shape, double speed = 1) const;
  [[nodiscard]] double speed_of(AttentionKernel kernel) const;

  /// Attention with one query for each sequence.
  [[nodiscard]] Seconds attention_decode(const Attention& shape) const;

  [[nodiscard]] Seconds scan_forward(const ChunkedScan& shape) const;
  [[nodiscard]] Seconds scan_backward(const ChunkedScan& shape) const;

 private:
  [[nodiscard]] FlopRate gemm_rate(Precision precision) const;
  [[nodiscard]] Seconds tile_waves(const Gemm& gemm) const;
  [[nodiscard]] Seconds fused_attention(const Attention& shape, double work, double traffic,
                                        double speed) const;

  const Gpu& gpu_;
  const GpuConstants& constants_;
  Load load_;
  double setting_;  // The clock after caps. Caches follow it too.
  double clock_;
};

}  // namespace rehearse
