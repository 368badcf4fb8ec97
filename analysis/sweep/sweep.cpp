#include "analysis/sweep/sweep.hpp"

#include <fmt/format.h>
#include <tbb/parallel_pipeline.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <utility>

#include "analysis/results/replacing.hpp"
#include "analysis/results/run_study.hpp"
#include "analysis/simulator.hpp"
#include "analysis/sweep/fingerprint.hpp"
#include "analysis/sweep/journal.hpp"
#include "scenarios/document.hpp"
#include "scenarios/files/yaml.hpp"
#include "sim/quantity_text.hpp"

namespace rehearse {
namespace {

std::int64_t index_of(Shard shard, std::size_t row) {
  return static_cast<std::int64_t>(row) * shard.count + shard.index;
}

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
          .fingerprint = fingerprint_of(request.document, request.grid),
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
    const std::int64_t index = index_of(request.shard, row);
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

Table status_table(const std::array<double, 4>& counts) {
  Table table{.name = "statuses",
              .label = "Points by status",
              .columns = {{"points", "points", Unit::count}},
              .minor = true};
  for (std::size_t status = 0; status < counts.size(); ++status) {
    table.row_names.emplace_back(name_of(static_cast<Status>(status)));
    table.rows.push_back({counts[status]});
  }
  return table;
}

}  // namespace

std::size_t rows_of(Shard shard, std::int64_t points) {
  return (points + shard.count - 1 - shard.index) / shard.count;
}

// `null` is left out, since it may well apply only after another axis has set the key.
void check_sweep(const SweepRequest& request) {
  Node document = request.document;
  for (const std::string& setting : request.grid.settings(0)) {
    try {
      if (!setting.ends_with("=null")) apply_setting(document, setting);
    } catch (const InputError& error) {
      throw InputError({.file = "--vary", .key = error.place().key}, error.problem());
    }
  }
}

Study write_sweep(const OutputFile& out, Study study, std::size_t rows, const PointSource& source) {
  constexpr auto kOutcomes =
      std::to_array<std::string_view>({"", "do not fit in memory or cannot finish", "are invalid", "failed"});
  std::array<double, 4> counts{};
  std::array<Point, 4> examples;  // Of `ok` the fastest, and else the first.
  std::set<double> rejections;
  const auto rank_of = [](const Point& point) {
    const Reading& headline = headline_of(point);
    const Reading* rejected = point.find("rejected_count");  // Turning jobs away must not win.
    return std::tuple(rejected != nullptr ? rejected->value : 0,
                      std::ranges::find(kRankedBy, headline.info.name), headline.value);
  };
  for (std::size_t row = 0; row < rows; ++row) {
    Point point = source(row);
    const auto status = static_cast<std::size_t>(point.status);
    if (const Reading* rejected = point.find("rejected_count")) rejections.insert(rejected->value);
    if (counts[status]++ == 0 || (point.status == Status::ok && rank_of(point) < rank_of(examples[status])))
      examples[status] = std::move(point);
  }
  const std::string all =
      readable(static_cast<double>(rows)) +
      (study.shard.count > 1 ? fmt::format(" points of shard {}/{}", study.shard.index, study.shard.count)
                             : " points");
  study.findings = {counts[0] > 0
                        ? fmt::format("The fastest of the {} has {}, and {}.", all,
                                      settings_of(study.varied, examples[0]), describe_headline(examples[0]))
                        : fmt::format("None of the {} is valid and fits.", all)};
  if (rejections.size() > 1)
    study.findings.emplace_back(
        "Some points reject more jobs than others. They rank last, since waits are only of the jobs that "
        "ran.");
  for (std::size_t status = 1; status < counts.size(); ++status) {
    if (counts[status] == 0) continue;
    const std::string& reason = examples[status].reason;
    study.findings.push_back(fmt::format("{} of them {}, such as {}: {}", readable(counts[status]),
                                         kOutcomes[status], settings_of(study.varied, examples[status]),
                                         reason.substr(0, reason.find('\n'))));
  }
  const std::string preface = "Each of these notes holds for some of the points, and perhaps not for all.";
  std::erase(study.notes, preface);  // Shards bring their own.
  if (!study.notes.empty()) study.notes.insert(study.notes.begin(), preface);
  study.tables = {status_table(counts)};
  write_results(out, study, rows, source);
  return study;
}

Study sweep(const SweepRequest& request, const OutputFile& out, const ProgressReport& report) {
  check_sweep(request);
  Simulator simulator(request.jobs, request.timeout);
  Study study = study_of(request);
  const std::size_t rows = rows_of(request.shard, study.points);
  Journal journal(Journal::path_for(out.path()),
                  fmt::format("{} {}/{}", study.fingerprint, request.shard.index, request.shard.count), rows,
                  request.overwrite);
  out.remove_abandoned_drafts();
  if (std::optional<ResultReader> earlier = request.overwrite ? std::nullopt : earlier_results(out, study);
      earlier && !resume_from(*earlier, journal)) {
    journal.discard();
    report({rows, rows, rows});
    return earlier->study();
  }
  // An earlier file would stand in the way of resuming. A pipe or a device stays.
  if (request.overwrite && std::filesystem::is_regular_file(out.path())) std::filesystem::remove(out.path());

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
