#include "models/cost/kernels.hpp"

#include <algorithm>
#include <cmath>

#include "platforms/power.hpp"

namespace rehearse {
namespace {

struct Tile {
  double m;
  double n;
};

constexpr auto kTiles = std::to_array<Tile>({{256, 128},
                                             {128, 256},
                                             {128, 128},
                                             {128, 64},
                                             {64, 128},
                                             {64, 64},
                                             {32, 128},
                                             {128, 32},
                                             {32, 64},
                                             {64, 32},
                                             {16, 64},
                                             {32, 32}});
constexpr std::array kInnerSplits{1.0, 4.0, 16.0};
constexpr double kQueriesPerBlock = 128;
constexpr Bytes kHalf = size_of(Precision::bf16);

bool is_quantised(Precision precision) { return size_of(precision) < kHalf; }

Bytes attention_traffic(const Attention& shape) {
  return kHalf * (shape.queries * shape.heads + shape.keys * shape.kv_heads) *
         (shape.key_dim + shape.value_dim);
}

}  // namespace

Seconds smooth_max(Seconds a, Seconds b, double exponent) {
  const auto [smaller, larger] = std::minmax(a, b);
  if (larger == Seconds()) return larger;
  return larger * std::pow(1 + std::pow(smaller / larger, exponent), 1 / exponent);
}

Kernels::Kernels(const Gpu& gpu, const GpuConstants& constants, Load load)
    : gpu_(gpu),
      constants_(constants),
      load_(load),
      setting_(running_clock(gpu)),
      clock_(setting_ * (load == Load::sustained ? constants.sustained : 1)) {}

FlopRate Kernels::gemm_rate(Precision precision) const {
  // A GPU without FP8 still multiplies 8-bit integers, at twice its 16-bit rate.
  const FlopRate rate = gpu_.peak(precision).value_or(gpu_.fp16 * (is_quantised(precision) ? 2 : 1)) *
                        constants_.gemm_flops * clock_;
  if (!is_quantised(precision)) return rate;
  if (load_ == Load::burst) return rate * constants_.fp8_flops;
  return rate * (precision == Precision::fp8 ? constants_.fp8_training : constants_.fp4_training);
}

Seconds Kernels::tile_waves(const Gemm& gemm) const {
  const FlopRate sm_rate = gemm_rate(gemm.precision) / gpu_.sms;
  const Bandwidth sm_cache = gpu_.memory_bandwidth * constants_.gemm_cache * setting_ / gpu_.sms;
  // The start-up takes the same time at any precision, and so more of the faster steps.
  // Benchmarks of single quantised products show more than that; a grouped kernel pays it only once.
  const double steps_faster =
      load_ == Load::burst && gemm.batch == 1 ? constants_.fp8_ramp : kHalf / size_of(gemm.precision);
  const double ramp = constants_.gemm_ramp * (is_quantised(gemm.precision) ? steps_faster : 1);
  Seconds best = kNever;
  for (const Tile tile : kTiles) {
    const double tiles = gemm.batch * std::ceil(gemm.m / tile.m) * std::ceil(gemm.n / tile.n);
    const Seconds per_step = std::max(Flops(2 * tile.m * tile.n) / sm_rate,
                                      (size_of(gemm.precision) * tile.m + gemm.b_size() * tile.n) / sm_cache);
    for (const double splits : kInnerSplits) {
      const Seconds waves = std::ceil(tiles * splits / gpu_.sms) * (gemm.k / splits + ramp) * per_step;
      best = std::min(best, splits > 1 ? waves + constants_.gemm_split_us * kMicrosecond : waves);
      if (tiles * splits >= gpu_.sms) break;  // Libraries split only to fill idle SMs.
    }
  }
  return best;
}

Seconds Kernels::gemm(const Gemm& gemm) const {
  const Bytes operands = (size_of(gemm.precision) * gemm.m + gemm.b_size() * gemm.n) * gemm.k;
  const Bytes product = std::max(size_of(gemm.precision), kHalf) * gemm.m * gemm.n;
  const Seconds memory = (operands + product) * gemm.batch / (gpu_.memory_bandwidth * constants_.gemm_memory);
  const Seconds compute = tile_waves(gemm) * (gemm.aligned ? 1 : constants_.unaligned);
  const Seconds cast = gemm.quantises_input
                           ? stream((kHalf + size_of(gemm.precision)) * gemm.batch * gemm.m * gemm.k)
                           : Seconds();
  return cast + constants_.gemm_launch_us * kMicrosecond +
         smooth_max(compute, memory, constants_.gemm_overlap);
}

Seconds Kernels::stream(Bytes traffic) const {
  return constants_.gemm_launch_us * kMicrosecond +
         traffic / (gpu_.memory_bandwidth * constants_.gemm_memory);
}

// Blocks on the diagonal are computed whole, though the mask hides half of each.
Seconds Kernels::fused_attention(const Attention& shape, double work, double traffic, double speed) const {
  const double pairs = shape.pairs + shape.queries * kQueriesPerBlock / 2;
  const Flops flops(2 * work * pairs * shape.heads * (shape.key_dim + shape.value_dim));
  const double blocks = shape.heads * shape.queries / kQueriesPerBlock;
  const double overhead_us =
      constants_.attention_launch_us + constants_.attention_block_us * blocks / gpu_.sms;
  return overhead_us * kMicrosecond + flops / (gpu_.fp16 * constants_.attention_flops * speed * clock_) +
         attention_traffic(shape) * traffic / (gpu_.memory_bandwidth * constants_.attention_memory);
}

Seconds Kernels::attention_forward(const Attention& shape, double speed) const {
  return fused_attention(shape, 1, 1, speed);
}

// Backward has four products to forward's two, and computes the scores again.
Seconds Kernels::attention_backward(const Attention& shape, double speed) const {
  return fused_attention(shape, 2.5, 2, speed * constants_.attention_backward);
}

double Kernels::speed_of(AttentionKernel kernel) const {
  if (kernel == AttentionKernel::flash1) return constants_.flash1;
  if (kernel == AttentionKernel::flash2) return constants_.flash2;
  return kernel == AttentionKernel::cudnn ? constants_.cudnn : constants_.flash3;
}

// The queries that share a key-value head form one tile, padded to 16 rows. At 128 rows, as latent attention
// has, a tile is as large as prefill's, and as efficient.
Seconds Kernels::attention_decode(const Attention& shape) const {
  const double rows = 16 * std::ceil(shape.heads / shape.kv_heads / 16) * shape.kv_heads;
  const Flops flops(2 * shape.pairs * rows * (shape.key_dim + shape.value_dim));
  const double fullness = std::min(1.0, (rows / shape.kv_heads - 16) / (kQueriesPerBlock - 16));
  const double efficiency = std::lerp(
      constants_.decode_flops, std::max(constants_.decode_flops, constants_.attention_flops), fullness);
  const Seconds compute = flops / (gpu_.fp16 * efficiency * clock_);
  const Seconds memory = attention_traffic(shape) / (gpu_.memory_bandwidth * constants_.decode_memory);
  const double blocks = shape.queries * shape.kv_heads;
  return (constants_.decode_launch_us + constants_.decode_block_us * blocks / gpu_.sms) * kMicrosecond +
         smooth_max(compute, memory, 4);
}

// Within a chunk, tokens meet as in attention. The state at each chunk's start goes through memory, and so do
// a head's vectors between the kernels.
Seconds Kernels::scan_forward(const ChunkedScan& shape) const {
  constexpr double kChunk = 64;
  const double state = shape.key_dim * shape.value_dim;
  const double vectors = shape.key_dim + shape.value_dim;
  const double rows = shape.tokens * shape.heads;
  const Flops flops(2 * rows *
                    (shape.state_products * state + (shape.state_products - 1) * kChunk * vectors));
  return flops / (gpu_.fp16 * constants_.attention_flops * clock_) +
         stream(kHalf * rows * (2 * state / kChunk + 2 * shape.state_products * vectors));
}

Seconds Kernels::scan_backward(const ChunkedScan& shape) const { return 3 * scan_forward(shape); }

}  // namespace rehearse
