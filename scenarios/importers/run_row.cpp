#include "scenarios/importers/run_row.hpp"

#include <boost/algorithm/string/case_conv.hpp>
#include <fmt/format.h>

#include "scenarios/document.hpp"
#include "scenarios/importers/hardware_guess.hpp"
#include "sim/values/codecs.hpp"

namespace rehearse {
namespace {

/// Schedulers give a job the same number of nodes in each rack, such as 16 of the 18.
int rack_segment(int nodes, int gpus_per_node) {
  const int rack = std::max(1, 72 / gpus_per_node);
  for (int segment = std::min(nodes, rack); 2 * segment >= rack; --segment) {
    if (nodes % segment == 0) return segment;
  }
  return rack;
}

}  // namespace

std::optional<Node> RunRow::word(std::string_view column) const {
  std::optional<Node> value = cell(column);
  if (value) boost::to_lower(value->text);
  return value;
}

Node RunRow::required(const std::string& column) const {
  const std::optional<Node> value = word(column);
  if (!value)
    throw InputError({place.file, place.line, column}, "the cell is empty; every run needs a value here");
  return *value;
}

Node RunRow::cluster(bool nvl72) const {
  const int gpus = codec::Count{1, kMostGpus}.read(required("gpus"));
  const std::optional<Node> given = word("gpus_per_node");
  const std::optional<Node> spread = given ? std::nullopt : word("nodes");
  int per_node = given ? codec::Count{1, 1024}.read(*given) : Pool().gpus_per_node;
  if (spread) {
    const int count = codec::Count{1, gpus}.read(*spread);
    if (gpus % count != 0)
      codec::refuse_value(*spread, fmt::format("a divisor of the {} GPUs, or a column gpus_per_node", gpus));
    per_node = gpus / count;
  }
  const int nodes = (gpus + per_node - 1) / per_node;
  if (const std::optional<Node> stated = word("nodes"); stated && codec::Count{}.read(*stated) != nodes)
    codec::refuse_value(*stated, fmt::format("{}, for {} GPUs with {} in a node", nodes, gpus, per_node));
  if (!given && !spread) notes.push_back(fmt::format("Nodes are assumed to have {} GPUs.", per_node));

  Node pool = Node::block(place);
  pool.put("name", Node::scalar("main"));
  pool.put("nodes", codec::Count::write(nodes));
  pool.put("gpus_per_node", codec::Count::write(per_node));
  const std::string gpu = pool.put("gpu", required("gpu")).text;
  if (const std::optional<Node> price = word("usd_per_gpu_hour")) pool.put("usd_per_gpu_hour", *price);
  const int domain = nvl72 ? rack_segment(nodes, per_node) : 1;
  pool.put("scale_up_nodes", codec::Count::write(domain));
  if (nodes > domain) pool.put("nic", nic(gpu, per_node));
  Node block = Node::block(place);
  block.put("pools", Node::list({pool}));
  return block;
}

Node RunRow::nic(const std::string& gpu, int gpus_per_node) const {
  const std::optional<Node> kind_cell = word("internode");
  const std::optional<Node> rate_cell = word("internode_gbps_per_node");
  const std::optional<NicKind> kind =
      kind_cell ? std::optional(codec::Choice<NicKind>{}.read(*kind_cell)) : std::nullopt;
  const Bandwidth rate = rate_cell ? codec::Number{0.001, 1e9}.read(*rate_cell) / 8 * kGBps
                                   : usual_network_rate(gpu, gpus_per_node, kind, catalogue);
  if (!kind) notes.emplace_back("The network is assumed to be RDMA.");
  if (!rate_cell)
    notes.push_back(
        fmt::format("The network is assumed to give a node of {} {:g} Gb/s.", gpu, 8 * (rate / kGBps)));
  const Nic nics = nics_for(kind.value_or(NicKind::rdma), rate, gpus_per_node);
  Node block = Node::block(place);
  block.put("kind", Node::scalar(std::string(name_of(nics.kind))));
  block.put("count", codec::Count::write(nics.count));
  block.put("rate", codec::Amount<Bandwidth>::write(nics.rate));
  return block;
}

void declare_entry(const std::string& group, const std::string& name, Node& document) {
  Node profile = Node::block();
  profile.put(group, Node::block()).put(name, Node::block());
  add_profile(document, std::move(profile));
}

}  // namespace rehearse
