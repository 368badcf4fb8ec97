#include "analysis/sweep/sweep.hpp"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <mutex>
#include <utility>

#include "analysis/simulator.hpp"
#include "analysis/sweep/findings.hpp"
#include "analysis/sweep/journal.hpp"
#include "analysis/sweep/replacing.hpp"
#include "scenarios/document.hpp"
#include "scenarios/files/yaml.hpp"

namespace rehearse {
namespace {

// Defaults are not spelled out, since some follow from the keys that vary.
Study study_of(const SweepRequest& request) {
  const Node* model = request.document.find("model");
  const bool one_model =
      model != nullptr && model->is_scalar() && std::ranges::count(request.grid.keys(), "model") == 0;
  return {.kind = "sweep",
          .title = fmt::format("A sweep {}over {}", one_model ? "of " + model->text + " " : "",
                               fmt::join(request.grid.keys(), ", ")),
          .scenario = to_yaml(request.document),
          .varied = request.grid.keys(),
          .fingerprint = request.inputs.fingerprint,
          .points = request.grid.size(),
          .shard = request.shard};
}

/// Takes the points of an earlier file of this study into the journal. False if that file needs no change.
bool resume_from(ResultReader& earlier, Journal& journal) {
  bool unfinished = false;
  for (std::size_t row = 0; row < earlier.rows() && !unfinished; ++row)
    unfinished = earlier.point(row).status == Status::error;
  for (std::size_t row = 0; row < earlier.rows() && unfinished; ++row) {
    if (!journal.is_finished(row)) journal.add(row, earlier.point(row), earlier.study().notes);
  }
  return unfinished;
}

// Points go to the journal as they end, in any order, so that none waits behind a slow one.
void simulate_rest(const SweepRequest& request, Simulator& simulator, Journal& journal, Progress progress,
                   const ProgressReport& report) {
  std::vector<bool> finished(progress.all);
  for (std::size_t row = 0; row < progress.all; ++row) finished[row] = journal.is_finished(row);
  std::size_t next = 0;
  const auto next_row = [&](tbb::flow_control& control) {
    while (next < progress.all && finished[next]) ++next;
    if (next >= progress.all) control.stop();
    return next++;
  };
  // Under a lock, and not as a serial stage: a pipeline that is cancelled leaks what waits between its
  // stages.
  std::mutex recording;
  bool write_failed = false;
  const auto simulate_row = [&](std::size_t row) {
    const std::int64_t index = request.shard.point_at(row);
    const Simulated simulated = simulator.simulate(request.document, request.grid.settings(index));
    Point point = simulated.point();
    point.index = index;
    point.varied = request.grid.cells(index);
    const std::scoped_lock lock(recording);
    if (std::exchange(write_failed, true)) return;
    journal.add(row, point, simulated.result ? simulated.result->notes : Notes());
    write_failed = false;
    ++progress.done;
    report(progress);
  };
  with_threads(simulator.jobs(), [&] {
    tbb::parallel_pipeline(simulator.jobs(),
                           tbb::make_filter<void, std::size_t>(tbb::filter_mode::serial_in_order, next_row) &
                               tbb::make_filter<std::size_t, void>(tbb::filter_mode::parallel, simulate_row));
  });
}

/// Whether a user's program, or a file that it may read, has changed since `out` was written.
bool is_outdated(const ResultReader& earlier, const OutputFile& out, const SweepInputs& inputs) {
  return earlier.study().fingerprint != inputs.fingerprint ||
         inputs.last_change > std::filesystem::last_write_time(out.path());
}

}  // namespace

void check_sweep(const SweepRequest& request) {
  Node document = request.document;
  for (const std::string& setting : request.grid.settings(0)) {
    try {
      apply_setting(document, setting);
    } catch (const InputError& error) {
      throw InputError({.file = "--vary", .key = error.place().key}, error.problem());
    }
  }
}

Study write_sweep(const OutputFile& out, Study study, std::size_t rows, const PointSource& source) {
  conclude_sweep(study, rows, source, ranking_of(rows, source));
  const std::string preface = "Each of these notes holds for some of the points, and perhaps not for all.";
  std::erase(study.notes, preface);  // Shards bring their own.
  if (!study.notes.empty()) study.notes.insert(study.notes.begin(), preface);
  write_results(out, study, rows, source);
  return study;
}

Study sweep(const SweepRequest& request, const OutputFile& out, const ProgressReport& report) {
  check_sweep(request);
  Simulator simulator(request.jobs, request.timeout);
  Study study = study_of(request);
  const std::size_t rows = request.shard.rows_of(study.points);
  Journal journal(
      out,
      fmt::format("{} {}/{}", without_programs(study.fingerprint), request.shard.index, request.shard.count),
      fmt::format("{} {}", study.fingerprint, request.inputs.last_change.time_since_epoch().count()), rows);
  out.remove_abandoned_drafts();
  if (std::optional<ResultReader> earlier = earlier_results(out, study);
      earlier && !is_outdated(*earlier, out, request.inputs) && !resume_from(*earlier, journal)) {
    journal.discard();
    report({rows, rows, rows});
    return earlier->study();
  }
  if (out.overwrites()) out.clear();  // An earlier file would stand in the way of resuming.

  const Progress progress{journal.finished(), journal.finished(), rows};
  report(progress);
  simulate_rest(request, simulator, journal, progress, report);
  study.notes = journal.notes();
  study =
      write_sweep(out, std::move(study), rows, [&journal](std::size_t row) { return journal.point(row); });
  journal.discard();
  return study;
}

}  // namespace rehearse
