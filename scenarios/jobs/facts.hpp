#pragma once

#include "models/reliability/bill.hpp"
#include "models/scheduling/replay.hpp"
#include "sim/values/result.hpp"

// What the parts of a replay's result are derived from.

namespace rehearse {

/// Sorted values, with the statistics that owners ask for. Those need one value at least.
class SortedValues {
 public:
  explicit SortedValues(std::vector<double> values = {});

  [[nodiscard]] double count() const { return static_cast<double>(values_.size()); }
  [[nodiscard]] double mean() const;
  [[nodiscard]] double at(double share) const;

 private:
  std::vector<double> values_;
};

/// Of some finished jobs.
struct JobStatistics {
  SortedValues waits;
  SortedValues completions;
  SortedValues slowdowns;
  SortedValues recorded;  ///< Waits, of the jobs that have one,
  SortedValues replayed;  ///< and those same jobs' here.
  Seconds gpu_time;
};

struct JobsFacts {
  const SharedCluster& shared;
  const ReplayOutcome& outcome;
  std::vector<int> finished;
  JobStatistics all;
  std::vector<std::pair<int, JobStatistics>> by_user;  ///< The heaviest first.
  Seconds makespan;
  Bill bill;

  [[nodiscard]] std::map<std::string, int> rejected_counts() const {
    std::map<std::string, int> counts;
    for (const auto& [reason, jobs] : outcome.rejected) counts[reason] = static_cast<int>(jobs.size());
    return counts;
  }
  [[nodiscard]] Seconds capacity() const { return makespan * shared.cluster.gpus(); }
};

JobStatistics statistics_of(const JobsFacts& facts, const std::vector<int>& jobs);

/// `result_of` gives that of a listed job.
std::vector<Table> jobs_tables(const JobsFacts& facts, const std::function<Result(int job)>& result_of);

/// Rows that were left out, and jobs that were rejected.
std::vector<Table> exclusion_tables(const JobsFacts& facts);
Table per_job_table(const JobsFacts& facts);
Split wait_percentiles(const JobsFacts& facts);

/// What was assumed, and the keys that have no effect on these jobs.
void note_replay(const JobsFacts& facts, Notes& notes);

/// For the first jobs that ran.
std::vector<Track> jobs_timeline(const JobsFacts& facts);

}  // namespace rehearse
