#include <algorithm>

#include "scenarios/readers/jobs/job_row.hpp"
#include "scenarios/readers/jobs/job_trace.hpp"

namespace rehearse {
namespace {

/// By `JobField`, with the headings that each has in Slurm's and in published traces.
const std::vector<Field>& known_job_fields() {
  using enum CellType;
  static const std::vector<Field> all{
      {"id", label, "job_id jobid jobidraw job job_name name"},
      {"submit", time,
       "submit_time submission_time submitted_time timestamp creation_time arrival_time arrival submitted "
       "submitted_at submission"},
      {"eligible", time, "eligible_time"},
      {"start", time, "start_time scheduled_time started started_at"},
      {"end", time, "end_time deletion_time ended ended_at finish finish_time finished finished_at"},
      {"elapsed", time, "elapsedraw elapsed_time"},
      {"duration", time, "run_time runtime"},
      {"wait", time, "wait_time"},
      {"requested_time", time, "wall_time walltime time_limit timelimit timelimitraw", "req*time time_req*"},
      {"gpus", whole, "num_gpu num_gpus gpu_num gpu_count ngpus n_gpu gpu",
       "*gpu* *gres* card* accel* device*"},
      {"gpus_per_node", whole, "gpu_per_node"},
      {"nodes", whole, "num_nodes node_num nnodes allocnodes node_count"},
      {"cpus", whole, "num_cpu cpu_num ncpus alloccpus cpu_count"},
      {"allocated_tres", label, "alloctres"},
      {"requested_tres", label, "reqtres"},
      {"node_gres", label, "allocgres reqgres gres"},
      {"gpu_milli", whole},
      {"memory", size, "maxrss memory_gib"},
      {"requested_memory", size, "reqmem memory_mib"},
      {"user", label, "user_id username uid"},
      {"job_group", label, "task_id"},
      {"partition", label, "vc cluster"},
      {"qos", label},
      {"job_priority", whole, "", "priority"},
      {"constraint", label, "constraints gpu_spec gpu_type"},
      {"class", label, "type"},
      {"deadline", time},
      {"after", label, "", "depend*"},
      {"state", label, "pod_phase status"}};
  return all;
}

}  // namespace

std::vector<std::string> job_fields() {
  std::vector<std::string> names(known_job_fields().size());
  std::ranges::transform(known_job_fields(), names.begin(), &Field::name);
  return names;
}

std::vector<Field> job_fields_of(const TraceSource& source) {
  std::vector<Field> fields = known_job_fields();
  for (Field& field : fields) {
    field.precedence = Precedence::listed;
    field.key = "jobs.trace.columns." + field.name;
    const auto own = std::ranges::find(source.columns, field.name, &ColumnName::field);
    if (own != source.columns.end()) field.heading = DataTable::column_name(own->heading);
  }
  return fields;
}

}  // namespace rehearse
