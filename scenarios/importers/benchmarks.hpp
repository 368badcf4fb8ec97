#pragma once

#include <string>
#include <variant>
#include <vector>

#include "models/collectives/collectives.hpp"
#include "models/kernels/kernels.hpp"
#include "scenarios/catalogue.hpp"
#include "scenarios/files/data_table.hpp"

// Measured times of single kernels and collectives.
namespace rehearse {

struct AttentionCall {
  enum class Phase : std::uint8_t { prefill, backward, decode };
  Phase phase = Phase::prefill;
  Attention shape;
};

/// Among all GPUs of the series' pool.
struct CollectiveCall {
  Collective collective = Collective::all_reduce;
  Bytes size;
};

struct Timed {
  std::variant<Gemm, AttentionCall, CollectiveCall> call;
  Seconds time;
};

/// Calls of one kind, timed on one system.
struct BenchmarkSeries {
  std::string kind;  ///< `gemm`, `attention` or `collectives`.
  std::string name;
  Pool pool;
  std::vector<Timed> points;
};

struct Benchmarks {
  std::vector<BenchmarkSeries> series;
  Notes notes;  ///< What was assumed, and what was left out.
};

/// A table of GEMM, attention or collective times has this column.
inline constexpr const char* kBenchmarkLandmark = "time_us";

Benchmarks read_benchmark_table(const DataTable& table, const Catalogue& catalogue);

bool is_nccl_tests_log(const std::string& text);

/// The log does not give the network's line rate; `nic` does, or else the usual one for the GPU is assumed.
Benchmarks read_nccl_tests_log(const std::string& text, const std::string& file,
                               const std::optional<Nic>& nic, const Catalogue& catalogue);

}  // namespace rehearse
