#pragma once

#include <optional>
#include <string>

#include "models/scheduling/job.hpp"
#include "models/scheduling/settings.hpp"
#include "scenarios/files/data_table.hpp"

namespace rehearse {

/// Slurm's `sacct -P`, the Standard Workload Format or a table, whichever its content is.
JobTrace read_job_trace(const TraceSource& source, const Place& named_at);

/// Each is empty if the text is of another format. Both give the columns that `read_job_trace` knows.
std::optional<DataTable> sacct_table(const std::string& text, const std::string& file, int& unreadable);
std::optional<DataTable> swf_table(const std::string& text, const std::string& file);

/// The fields that a user can name a column for.
std::vector<std::string> job_fields();

/// The GPUs in a list of Slurm's resources, such as `cpu=8,gres/gpu=2,gres/gpu:a100=2` or `gpu:a100:2`.
int gpus_in_tres(std::string_view tres);

}  // namespace rehearse
