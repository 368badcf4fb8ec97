#pragma once

#include <string>
#include <variant>
#include <vector>

#include "models/cost/collectives.hpp"
#include "models/cost/kernels.hpp"
#include "models/inference/served_model.hpp"
#include "scenarios/catalogue.hpp"
#include "scenarios/files/data_table.hpp"

// Measured times of single kernels, collectives and decoding.
namespace rehearse {

struct AttentionCall {
  enum class Phase : std::uint8_t { prefill, backward, decode };
  Phase phase = Phase::prefill;
  Attention shape;
};

/// Within each of the series' groups.
struct CollectiveCall {
  Collective collective = Collective::all_reduce;
  Bytes size;
};

/// The time between two tokens of a server that keeps `batch` requests in flight, on all GPUs of the pool.
struct DecodeCall {
  ServedModel model;
  Serving serving;
  double batch = 1;
  double prompt_tokens = 0;
  double output_tokens = 0;
};

struct Timed {
  std::variant<Gemm, AttentionCall, CollectiveCall, DecodeCall> call;
  Seconds time;
};

/// Calls of one kind, timed on one system.
struct BenchmarkSeries {
  std::string kind;  ///< `gemm`, `attention`, `collectives` or `decode`.
  std::string name;
  std::string source;
  Pool pool;
  std::vector<Timed> points;
  std::vector<Group> groups;  ///< Communicators that run side by side. None stands for one of all GPUs.
  bool from_log = false;      ///< Then the log does not state its system in full.
};

/// Of a series of collectives.
Span span_of(const BenchmarkSeries& series);

struct Benchmarks {
  std::vector<BenchmarkSeries> series;
  Notes notes;  ///< What was assumed, and what was left out.
};

/// A table of GEMM, attention or collective times has the first column, and one of decoding the second.
inline constexpr const char* kBenchmarkLandmark = "time_us";
inline constexpr const char* kDecodeLandmark = "decode_ms_per_token";

Benchmarks read_benchmark_table(DataTable table, const Catalogue& catalogue);

bool is_nccl_tests_log(const std::string& text);

/// The log does not give the network's line rate; `nic` does, or else the usual one for the GPU is assumed,
/// doubled until it can carry the log's bandwidth.
Benchmarks read_nccl_tests_log(const std::string& text, const std::string& file,
                               const std::optional<Nic>& nic, const Catalogue& catalogue);

}  // namespace rehearse
