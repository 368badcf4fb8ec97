#include <boost/algorithm/string/trim.hpp>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "scenarios/files/patterns.hpp"
#include "scenarios/importers/cluster/nodes.hpp"
#include "sim/values/quantity_text.hpp"

// `nvidia-smi topo -m` and `nvidia-smi -q`, which describe one node.
namespace rehearse {
namespace {

/// A NIC carries GPUs' traffic if it shares a PCIe switch with one. If none does, all count.
void read_matrix(const std::string& text, Machine& machine) {
  std::istringstream lines(text);
  int gpus = 0;
  int nics = 0;
  int near_nics = 0;
  std::vector<std::string> links;  // From the first GPU.
  for (std::string line; std::getline(lines, line);) {
    const std::vector<std::string> cells = blank_separated(line);
    if (std::ranges::count(cells, "X") != 1 || cells[0] == "X") continue;
    if (matches_any(cells[0], "GPU[0-9]*") && gpus++ == 0)
      std::ranges::copy_if(cells, std::back_inserter(links),
                           [](const std::string& cell) { return matches_any(cell, "NV[1-9] NV[1-9][0-9]"); });
    if (!matches_any(cells[0], "NIC[0-9]* mlx*")) continue;
    ++nics;
    const auto end = cells.begin() + std::min<std::ptrdiff_t>(1 + gpus, std::ssize(cells));
    if (std::any_of(cells.begin(), end,
                    [](const std::string& cell) { return cell == "PIX" || cell == "PXB"; }))
      ++near_nics;
  }
  if (gpus > 1) machine.nvlinks = std::ssize(links) == gpus - 1 ? std::stoi(links.front().substr(2)) : 0;
  machine.gpus = std::max(machine.gpus, gpus);
  machine.nics = std::min(near_nics > 0 ? near_nics : nics, 2 * gpus);
  if (gpus > 0 && machine.nics > gpus && machine.nics < 2 * gpus)
    machine.nics = gpus;  // The rest are for storage.
}

/// Of the first GPU.
void read_query(const JobFile& file, Machine& machine) {
  std::istringstream lines(file.text);
  std::map<std::string, std::string> fields;
  std::string section;
  int number = 0;
  for (std::string line; std::getline(lines, line);) {
    ++number;
    const std::size_t colon = line.find(" : ");
    const std::string label = boost::trim_copy(line.substr(0, colon));
    if (colon == std::string::npos) section = label;
    if (colon == std::string::npos) continue;
    const std::string value = boost::trim_copy(line.substr(colon + 3));
    if (fields.try_emplace(label == "Total" ? section : label, value).first->second != value &&
        label == "Product Name")
      throw InputError({file.name, number}, "the node has unlike GPUs; write a pool for each kind");
  }
  const auto amount = [&fields](const char* label) {
    return parse_number(fields[label].substr(0, fields[label].find(' ')));
  };
  machine.gpu = fields["Product Name"];
  machine.gpus =
      std::max(machine.gpus, static_cast<int>(std::clamp(amount("Attached GPUs").value_or(1), 0.0, 1e6)));
  if (const std::optional<double> mib = amount("FB Memory Usage")) machine.gpu_memory = *mib * kGiB / 1024;
  const std::optional<double> limit =
      amount(fields.contains("Current Power Limit") ? "Current Power Limit" : "Power Limit");
  if (limit && limit < amount("Default Power Limit")) machine.power_limit_w = limit;
}

}  // namespace

bool read_nvidia_smi(const JobFile& file, Inventory* inventory) {
  // A log of a job may hold this output too, but is much longer.
  constexpr std::size_t kStart = 2000;
  const auto starts_with = [start = file.text.substr(0, kStart)](const char* sign) {
    return start.find(sign) != std::string::npos;
  };
  const bool is_matrix = starts_with("CPU Affinity") && starts_with("GPU0");
  if (!is_matrix && !starts_with("NVSMI LOG")) return false;
  if (inventory == nullptr) return true;
  if (file.text.find("CPU Affinity") != std::string::npos) read_matrix(file.text, inventory->sample);
  if (file.text.find("NVSMI LOG") != std::string::npos) read_query(file, inventory->sample);
  return true;
}

}  // namespace rehearse
