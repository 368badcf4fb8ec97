#include <algorithm>
#include <sstream>

#include "scenarios/importers/nccl_tests/nccl_tests.hpp"

// What NCCL_DEBUG=INFO tells of the links.
namespace rehearse::nccl_tests {
namespace {

int mentions(const std::string& text, std::string_view phrase) {
  int count = 0;
  for (std::size_t at = text.find(phrase); at != std::string::npos; at = text.find(phrase, at + 1)) ++count;
  return count;
}

/// The rest of each line that has the phrase.
std::vector<std::string> lines_after(const std::string& text, std::string_view phrase) {
  std::vector<std::string> rests;
  for (std::size_t at = text.find(phrase); at != std::string::npos; at = text.find(phrase, at + 1))
    rests.push_back(text.substr(at + phrase.size(), text.find('\n', at) - at - phrase.size()));
  return rests;
}

// A node may list a RoCE port for storage beside its InfiniBand ports, or the reverse.
void read_ports(const std::string& text, const std::string& file, NetworkEvidence& evidence) {
  for (const std::string& ports : lines_after(text, "NET/IB : Using")) {
    const int roce = mentions(ports, "/RoCE");
    const int infiniband = mentions(ports, "/IB");
    const NicKind kind = roce > infiniband ? NicKind::roce : NicKind::infiniband;
    if (roce + infiniband == 0) continue;
    if (evidence.nics && evidence.kinds.front() != kind)
      throw InputError(
          {.file = file},
          "some ranks use InfiniBand, and some RoCE; give each network's runs in a file of its own");
    evidence.kinds = {kind};
    evidence.nics = std::max({evidence.nics.value_or(0), roce, infiniband});
  }
}

}  // namespace

NetworkEvidence evidence_in(const std::string& text, const std::string& file,
                            const std::optional<Nic>& given) {
  const auto says = [&text](const char* phrase) { return text.find(phrase) != std::string::npos; };
  NetworkEvidence evidence{given, {NicKind::rdma, NicKind::infiniband, NicKind::roce}};
  if (given) {
    evidence.kinds = {given->kind};
  } else if (says("Using network Socket") || says("rovider is tcp") || says("rovider is sockets")) {
    evidence.kinds = {NicKind::ethernet};
  } else if (says("Using network IB") || !(says("rovider is ") || says("AWS Libfabric"))) {
    read_ports(text, file, evidence);
  } else {
    evidence.kinds = {says("rovider is efa") || !says("rovider is ") ? NicKind::efa : NicKind::rdma};
  }
  if (says("MNNVL 0")) evidence.nvlink_between_nodes = false;
  if (says("MNNVL 1") || says("P2P/MNNVL")) evidence.nvlink_between_nodes = true;
  for (const std::string& rest : lines_after(text, "cliqueSize ")) {
    if (int gpus = 0; std::istringstream(rest) >> gpus && gpus > 0) evidence.gpus_in_domain = gpus;
  }
  evidence.peer_access = !says("NCCL_P2P_DISABLE set by environment to 1");
  return evidence;
}

}  // namespace rehearse::nccl_tests
