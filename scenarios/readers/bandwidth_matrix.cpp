#include "scenarios/readers/bandwidth_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/files/data_table.hpp"
#include "sim/values/codecs.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr int kMostNodes = 512;

using Square = std::vector<std::vector<double>>;

Square read_square(const Node& file, int nodes) {
  const Field from{"from", CellType::whole, "src sender"};
  DataTable table = DataTable::read(path_named_by(file), from.names(), file.place);
  table.recognise({from,
                   {"to", CellType::whole, "dst receiver"},
                   {"rate", CellType::number, "bandwidth", "rate_* bandwidth_* *bps"}});
  if (table.rows().empty())
    throw InputError({.file = table.file()},
                     "there are no rows; add one for each pair of nodes that was measured");
  const codec::Count node{0, nodes - 1};
  Square square(nodes, std::vector<double>(nodes));
  for (const DataTable::Row& row : table.rows()) {
    double& rate = square[node.read(table.required(row, "from"))][node.read(table.required(row, "to"))];
    if (rate > 0) throw InputError({table.file(), row.line}, "an earlier row has these two nodes; keep one");
    rate = codec::Number{0, 1e9}.read(table.required(row, "rate"));
  }
  return square;
}

void check_square(const Square& square, int nodes, const Node& written) {
  if (std::ssize(square) != nodes)
    written.refuse(
        fmt::format("has {} rows; give one for each of the cluster's {} nodes", square.size(), nodes));
  for (std::size_t row = 0; row < square.size(); ++row) {
    if (std::ssize(square[row]) != nodes)
      written.children[row].refuse(fmt::format("has {} numbers; give one for each of the cluster's {} nodes",
                                               square[row].size(), nodes));
  }
}

Bandwidth rate_of_node(const Pool& pool) { return pool.nic ? pool.nic->rate * pool.nic->count : Bandwidth(); }

}  // namespace

// What was measured has paid for its protocol, as simulated traffic will.
void load_bandwidth_matrix(const Node& written, const Constants& constants, Cluster& cluster, Notes& notes) {
  BandwidthMatrix& matrix = cluster.bandwidth_matrix.value();
  const int nodes = cluster.nodes();
  if (nodes > kMostNodes)
    written.refuse(fmt::format(
        "the cluster has {} nodes, and a matrix at most {}; describe slow links under cluster.slow", nodes,
        kMostNodes));
  const Node* file = written.find("file");
  if ((file == nullptr) == matrix.rows.empty()) written.refuse("give either file or rows");
  if (file != nullptr) matrix.rows = read_square(*file, nodes);
  if (file == nullptr) check_square(matrix.rows, nodes, *written.find("rows"));
  matrix.file.reset();

  const Bandwidth unit = codec::Amount<Bandwidth>::read(Node::scalar("1 " + matrix.unit));
  std::vector<int> pools;
  for (int pool = 0; pool < std::ssize(cluster.pools); ++pool)
    pools.resize(pools.size() + cluster.pools[pool].nodes, pool);
  int too_fast = 0;
  for (int pair = 0; pair < nodes * nodes; ++pair) {
    const int from = pools[pair / nodes];
    const int to = pools[pair % nodes];
    const Bandwidth measured =
        pair / nodes == pair % nodes ? Bandwidth() : matrix.rows[pair / nodes][pair % nodes] * unit;
    too_fast +=
        measured > std::min(rate_of_node(cluster.pools[from]), rate_of_node(cluster.pools[to])) ? 1 : 0;
    matrix.line_rates.push_back(
        measured / std::min(1.0, constants.pools[from].of(cluster.transport(from, to)).efficiency));
  }
  if (too_fast > 0)
    notes.push_back(
        fmt::format("{} rates of cluster.bandwidth_matrix are above what the nodes' NICs carry, so they have "
                    "no effect. Check its unit.",
                    too_fast));
}

}  // namespace rehearse
