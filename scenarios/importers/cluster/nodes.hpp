#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>

#include "scenarios/importers/job_files.hpp"
#include "sim/units.hpp"
#include "sim/values/node.hpp"

// A cluster from what Slurm, nvidia-smi and Kubernetes print about its nodes.
namespace rehearse {

/// What is known of one node.
struct Machine {
  std::string gpu;  ///< Any words that may name it.
  int gpus = 0;
  std::optional<Bytes> gpu_memory;
  std::optional<Bytes> memory;
  std::optional<double> power_limit_w;  ///< If it is below the default.
  std::optional<int> nvlinks;           ///< From a GPU to each other; 0 if some have none.
  int nics = 0;
  std::string nic_kind;
  std::string instance;          ///< A cloud's name for its type.
  std::set<std::string> leaves;  ///< The switches that it hangs on.
  std::string domain;            ///< Of NVLink, if that spans nodes.
  bool usable = true;
};

struct Inventory {
  std::map<std::string, Machine> machines;
  std::size_t listed = 0;  ///< Counts a node each time that a file names it.
  Machine sample;          ///< The node on which nvidia-smi ran.
  std::vector<std::pair<std::string, Machine>>
      wiring;  ///< From `topology.conf`, which may name more nodes than there are.
};

bool describes_nodes(const std::string& text);

/// The block `cluster`, with a pool for each kind of node that has GPUs. Adds what it had to assume.
Node read_cluster(std::span<const JobFile> files, Notes& assumed);

// The readers. Each says whether the file is its own, and fills the inventory if there is one.
bool read_slurm(const JobFile& file, Inventory* inventory);
bool read_nvidia_smi(const JobFile& file, Inventory* inventory);
bool read_kubernetes(const JobFile& file, Inventory* inventory);

}  // namespace rehearse
