#include <fmt/format.h>

#include <map>

#include "scenarios/importers/benchmark_cells.hpp"
#include "scenarios/importers/hardware_guess.hpp"
#include "scenarios/keys/keys.hpp"

namespace rehearse {
namespace {

void read_gemm(const Cells& cells, BenchmarkSeries& series, Timed& point) {
  const std::string type = cells.word("dtype");
  if (type == "fp32") throw LeftOut("32-bit GEMMs without tensor cores");
  if (parse_number(cells.word("batch")) > 1) throw LeftOut("batched GEMMs");
  const Precision precision =
      type == "fp8_block" ? Precision::fp8 : codec::Choice<Precision>{}.read(cells.node("dtype"));
  series.name += " " + type;
  point.call = Gemm{.m = cells.number("m"),
                    .n = cells.number("n"),
                    .k = cells.number("k"),
                    .precision = precision,
                    .quantises_input = type == "fp8"};
}

void read_attention(const Cells& cells, BenchmarkSeries& series, Timed& point) {
  constexpr double kWidestUsualHead = 256;
  const auto phase = static_cast<AttentionCall::Phase>(
      codec::Word{{"prefill", "backward", "decode"}}.index(cells.node("phase")));
  if (cells.number("head_dim") > kWidestUsualHead) throw LeftOut("attention heads wider than 256");
  const double batch = cells.number("batch");
  const double queries = cells.number("q_tokens");
  const double keys = std::max(queries, cells.number("kv_tokens"));
  series.name += " " + cells.word("phase");
  point.call = AttentionCall{
      phase,
      {.queries = batch * queries,
       .keys = batch * keys,
       .pairs = batch * queries * (keys - queries / 2),
       .heads = cells.number("heads"),
       .kv_heads = cells.number("kv_heads"),
       .key_dim = cells.number("head_dim"),
       .value_dim = cells.number(cells.word("v_head_dim").empty() ? "head_dim" : "v_head_dim")}};
}

void read_network(const Cells& cells, Pool& pool) {
  static const std::map<std::string, NicKind> kinds{
      {"ib", NicKind::infiniband}, {"infiniband", NicKind::infiniband}, {"roce", NicKind::roce},
      {"efa", NicKind::efa},       {"omnipath", NicKind::omnipath},     {"rdma", NicKind::rdma},
      {"tcp", NicKind::ethernet},  {"ethernet", NicKind::ethernet}};
  const std::string interconnect = cells.word("interconnect");
  if (pool.nodes == 1 || interconnect == "nvlink") {
    pool.scale_up_nodes = pool.nodes;
    return;
  }
  const auto kind = kinds.find(interconnect);
  if (kind == kinds.end() || cells.word("gbps_per_node").empty())
    throw LeftOut("networks of another kind, or of no stated rate");
  pool.nic = nics_for(kind->second, cells.number("gbps_per_node") / 8 * kGBps, pool.gpus_per_node);
}

void read_collective(const Cells& cells, BenchmarkSeries& series, Timed& point) {
  const std::string library = cells.word("impl");
  if (library.starts_with("vllm") || library.starts_with("torch"))
    throw LeftOut("collectives that are not NCCL's alone");
  Node op = cells.node("op");
  if (op.text == "reduce") op.text = "broadcast";  // The same chain, run backwards.
  if (op.text == "send_recv") op.text = "send";
  point.call = CollectiveCall{codec::Choice<Collective>{}.read(op), Bytes(cells.number("bytes"))};

  const int ranks = cells.count("ranks");
  series.pool.nodes = cells.count("nodes");
  if (ranks < 2 || ranks % series.pool.nodes != 0)
    codec::refuse_value(cells.node("ranks"), "two or more, and the same number on each node");
  series.pool.gpus_per_node = ranks / series.pool.nodes;
  read_network(cells, series.pool);
  series.name +=
      fmt::format(" {} {} on {} x {} {} {}", cells.word("system"), cells.word("op"), series.pool.nodes,
                  series.pool.gpus_per_node, cells.word("interconnect"), cells.word("gbps_per_node"));
}

struct TableKind {
  const char* name;
  const char* column;  // Only this kind has it.
  void (*read)(const Cells&, BenchmarkSeries&, Timed&);
  std::vector<Field> fields;  // Besides the GPU and the source.
};

std::vector<TableKind> table_kinds() {
  using enum CellType;
  const Field microseconds{kBenchmarkLandmark};
  return {
      {"gemm",
       "k",
       read_gemm,
       {microseconds, {"dtype", other}, {"m", whole}, {"n", whole}, {"k", whole}, {"batch", whole, "", "b"}}},
      {"attention",
       "q_tokens",
       read_attention,
       {microseconds,
        {"phase", other},
        {"batch", whole},
        {"q_tokens", whole},
        {"kv_tokens", whole},
        {"heads", whole},
        {"kv_heads", whole},
        {"head_dim", whole},
        {"v_head_dim", whole, "value_head_dim", "v_dim value_dim"}}},
      {"collectives",
       "op",
       read_collective,
       {microseconds,
        {"op", other},
        {"ranks", whole},
        {"nodes", whole},
        {"bytes", whole},
        {"interconnect", other},
        {"gbps_per_node"},
        {"system", other},
        {"impl", other, "implementation"}}},
      {"decode",
       kDecodeLandmark,
       read_decode,
       {{kDecodeLandmark},
        {"model", other},
        {"engine", other},
        {"precision", other, "dtype", "quant*"},
        {"batching", other},
        {"gpus", whole},
        {"tp", whole, "tensor_parallel"},
        {"ep", whole, "expert_parallel"},
        {"batch"},
        {"prompt_tokens", number, "input_tokens isl", "prompt_len* input_len*"},
        {"output_tokens", number, "osl"}}}};
}

TableKind kind_of(const DataTable& table) {
  for (const TableKind& kind : table_kinds()) {
    if (table.has(kind.column)) return kind;
  }
  throw InputError({table.file(), table.header().line},
                   "a table with time_us needs the columns of GEMMs (m, n, k), attention (q_tokens, ...) or "
                   "collectives (op, ...)");
}

}  // namespace

Benchmarks read_benchmark_table(DataTable table, const Catalogue& catalogue) {
  TableKind kind = kind_of(table);
  kind.fields.insert(kind.fields.end(), {{"gpu", CellType::other}, {"source", CellType::other}});
  table.recognise(kind.fields);
  std::map<std::string, std::optional<Gpu>> gpus;
  std::map<std::string, BenchmarkSeries> by_name;
  std::map<std::string, int> left_out;
  for (const DataTable::Row& row : table.rows()) {
    const Cells cells(table, row, catalogue);
    const auto [gpu, is_new] = gpus.try_emplace(codec::Text{}.read(cells.node("gpu")));
    if (const std::optional<std::string> name = is_new ? match_gpu(gpu->first, catalogue) : std::nullopt) {
      gpu->second = gpu_keys().read(catalogue.entry(Shelf::gpus, Node::scalar(*name)));
    }
    try {
      if (!gpu->second) throw LeftOut(fmt::format("'{}', which is not in the catalogue", gpu->first));
      BenchmarkSeries series{.kind = kind.name,
                             .name = gpu->second->name + " " + cells.word("source"),
                             .source = cells.word("source"),
                             .pool = {.gpu = *gpu->second}};
      Timed point;
      if (table.has(kBenchmarkLandmark)) point.time = cells.number(kBenchmarkLandmark) * kMicrosecond;
      kind.read(cells, series, point);
      by_name.try_emplace(series.name, series).first->second.points.push_back(point);
    } catch (const LeftOut& reason) {
      ++left_out[reason.what()];
    }
  }
  Benchmarks benchmarks;
  for (auto& [name, series] : by_name) benchmarks.series.push_back(std::move(series));
  for (const auto& [reason, count] : left_out)
    benchmarks.notes.push_back(fmt::format("{}: left out {} rows of {}.", table.file(), count, reason));
  return benchmarks;
}

}  // namespace rehearse
