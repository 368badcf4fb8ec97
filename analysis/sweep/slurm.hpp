#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/output/output_file.hpp"
#include "sim/values/errors.hpp"

namespace rehearse {

struct SlurmRequest {
  std::vector<std::string> command;  ///< The program and its arguments, without `--shard` and `--out`.
  std::filesystem::path out;
  std::int64_t points = 0;
  std::optional<int> shards;
  std::vector<std::string> options;  ///< For `sbatch`, each one argument.
  OutputRules rules;
};

struct SlurmJobs {
  std::string array;
  std::string merge;
  int shards = 0;
  std::filesystem::path folder;  ///< Of the scripts, the shards and their logs.
  Notes notes;
};

/// Submits the shards as a job array, and a merge that waits for all of them.
SlurmJobs submit_to_slurm(const SlurmRequest& request);

}  // namespace rehearse
