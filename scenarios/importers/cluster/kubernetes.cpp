#include <nlohmann/json.hpp>

#include <algorithm>

#include "scenarios/files/patterns.hpp"
#include "scenarios/importers/cluster/nodes.hpp"
#include "sim/values/quantity_text.hpp"

// `kubectl get nodes -o json`.
namespace rehearse {
namespace {

using nlohmann::json;

/// The text of the first member, of the object at a JSON pointer, whose name matches. The first pattern wins.
std::string member(const json& node, const char* pointer, std::string_view patterns) {
  const json::json_pointer place(pointer);
  if (!node.contains(place) || !node.at(place).is_object()) return "";
  for (const std::string& pattern : blank_separated(patterns)) {
    for (const auto& [name, value] : node.at(place).items()) {
      if (value.is_primitive() && matches_any(name, pattern) && value != "0")
        return value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return "";
}

int count_in(const std::string& text) {
  return static_cast<int>(std::clamp(parse_number(text).value_or(0), 0.0, 1e6));
}

bool is_ready(const json& node) {
  const json::json_pointer conditions("/status/conditions");
  const auto fails = [](const json& condition) {
    return member(condition, "", "type") == "Ready" && member(condition, "", "status") != "True";
  };
  return member(node, "/spec", "unschedulable") != "true" &&
         (!node.contains(conditions) || std::ranges::none_of(node.at(conditions), fails));
}

Machine machine_of(const json& node) {
  const auto label = [&node](std::string_view names) { return member(node, "/metadata/labels", names); };
  const auto capacity = [&node](std::string_view names) { return member(node, "/status/capacity", names); };
  // A GPU that is shared by time counts several times in the capacity, but once in the label.
  const int gpus = count_in(capacity("nvidia.com/gpu amd.com/gpu"));
  const int labelled = count_in(label("nvidia.com/gpu.count"));
  Machine machine{.gpu = label("nvidia.com/gpu.product */gke-accelerator gpu.nvidia.com/class "
                               "*amd.com/gpu.product-name *accelerator */instance-gpu-name"),
                  .gpus = labelled > 0 ? std::min(gpus, labelled) : gpus,
                  .nics = count_in(capacity("vpc.amazonaws.com/efa")),
                  .instance = label("*/instance-type"),
                  .domain = label("nvidia.com/gpu.clique"),
                  .usable = is_ready(node)};
  if (machine.nics > 0) machine.nic_kind = "efa";
  if (const int mib = count_in(label("nvidia.com/gpu.memory")); mib > 0)
    machine.gpu_memory = mib * kGiB / 1024;
  if (const std::optional<double> bytes = parse_quantity(capacity("memory") + "B", dimension_of(Bytes())))
    machine.memory = Bytes(*bytes);
  const std::string leaf = label(
      "network.topology.nvidia.com/leaf network.topology.nvidia.com/block "
      "topology.k8s.aws/network-node-layer-3 */gce-topology-subblock ib.coreweave.cloud/leafgroup");
  if (!leaf.empty()) machine.leaves = {leaf};
  return machine;
}

}  // namespace

bool read_kubernetes(const JobFile& file, Inventory* inventory) {
  const std::size_t start = file.text.find('{');
  if (start > 200 || file.text.find("\"nodeInfo\"") == std::string::npos) return false;
  if (inventory == nullptr) return true;
  const auto is_shallow = [](int depth, json::parse_event_t /*event*/, json& /*value*/) { return depth < 8; };
  const json all = json::parse(file.text.substr(start), is_shallow, false);
  if (!all.is_object())
    throw InputError({file.name},
                     "this is not one JSON object; import the whole output of kubectl get nodes -o json");
  for (const json& node : all.contains("items") ? all.at("items") : json::array({all})) {
    if (node.is_object()) inventory->machines[member(node, "/metadata", "name")] = machine_of(node);
  }
  return true;
}

}  // namespace rehearse
