#include "analysis/calibration/calibrate.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/calibration/review.hpp"
#include "analysis/calibration/run_fit.hpp"
#include "analysis/runs/logged_runs.hpp"
#include "scenarios/files/text_file.hpp"
#include "scenarios/importers/run_table.hpp"
#include "scenarios/importers/serving/serving.hpp"
#include "scenarios/serving/estimates.hpp"
#include "sim/append.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

struct Measurements {
  std::vector<BenchmarkSeries> benchmarks;
  std::vector<Run> runs;
  bool has_nccl_log = false;
  std::string commands;  // The last that launch a server. They stand for the benchmarks' outputs that follow.
};

Reach reach_of(const CalibrationRequest& request) {
  return request.from_priors ? Reach::ancestors : Reach::own_entries;
}

/// An empty column stands for single runs.
std::vector<std::string> hold_outs_of(const CalibrationRequest& request) {
  return request.hold_out.empty() ? std::vector<std::string>{""} : request.hold_out;
}

void read_file(const std::string& file, const CalibrationRequest& request, const Catalogue& catalogue,
               Measurements& measured, Notes& notes) {
  const auto add = [&](Benchmarks benchmarks) {
    append(measured.benchmarks, std::move(benchmarks.series));
    append(notes, std::move(benchmarks.notes));
  };
  const std::string text = read_text(file, 256 * kMegabyte);
  if (is_nccl_tests_log(text)) {
    measured.has_nccl_log = true;
    return add(read_nccl_tests_log(text, file, request.nic, catalogue));
  }
  if (std::vector<Run> steps = read_logged_runs(file, text, request.settings, notes); !steps.empty())
    return append(measured.runs, std::move(steps));
  if (serving::is_benchmark_output(text))
    return measured.runs.push_back(
        read_benchmark_run(file, text, measured.commands, request.settings, notes));
  if (serving::is_command(text.substr(0, kMegabyte)) && !file.ends_with(".csv"))
    return void(measured.commands = text);
  std::vector<std::string> landmarks = run_table_landmarks();
  landmarks.insert(landmarks.end(), {kBenchmarkLandmark, kDecodeLandmark});
  DataTable table(text, file, landmarks);
  if (table.has(kBenchmarkLandmark) || table.has(kDecodeLandmark))
    return add(read_benchmark_table(std::move(table), catalogue));
  table = as_run_table(std::move(table));
  append(measured.runs, read_runs(table, catalogue));
  append(notes, note_unused_columns(table));
}

void check_options_apply(const CalibrationRequest& request, const Measurements& measured) {
  if (!request.settings.empty() &&
      std::ranges::none_of(measured.runs, [](const Run& run) { return run.from_log; }))
    throw InputError(
        {.file = "--set"},
        "changes the scenarios of verl logs and of benchmarks' outputs, and there is none; remove it");
  if (request.nic && !measured.has_nccl_log)
    throw InputError({.file = "--nic"},
                     "describes the nodes of nccl-tests logs, and there is none; remove it");
  if (!request.hold_out.empty() && measured.runs.empty())
    throw InputError({.file = "--hold-out"}, "leaves runs out, and these files have none; remove it");
}

/// The runs that have a measurement, are sound and can be simulated, with their predictions before the fit.
std::vector<const Run*> usable_runs(const std::vector<Run>& runs, Predictor& predictor,
                                    const Profile& profile, Calibration& calibration) {
  std::vector<const Run*> usable;
  std::vector<Prediction> before;
  const std::vector<Prediction> predictions = predictor.predict(addresses_of(runs), profile);
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Run& run = runs[index];
    calibration.files.add(run.document);
    if (predictions[index].status == Status::error) throw SimulationError(predictions[index].notes.front());
    if (!predictions[index].simulated()) {
      calibration.warnings.push_back("left out " + predictions[index].notes.front());
    } else if (run.is_sound() && run.measured.any()) {
      usable.push_back(&run);
      before.push_back(predictions[index]);
    }
  }
  if (usable.size() < runs.size()) {
    calibration.notes.push_back(fmt::format(
        "{} of {} runs are used; the others are invalid, in tier C, or have no readable measurement.",
        usable.size(), runs.size()));
  }
  calibration.before = accuracy_of(usable, before);
  return usable;
}

std::string held_out_csv(const std::vector<const Run*>& runs, const std::vector<Prediction>& predictions,
                         const std::string& column) {
  std::string text;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Prediction& prediction = predictions[index];
    const auto number = [](double value) { return fmt::format("{:.6g}", value); };
    std::vector<std::string> cells{column,
                                   runs[index]->cell("id"),
                                   std::to_string(runs[index]->document.place.line),
                                   number(prediction.step_s.value),
                                   number(prediction.low.value()),
                                   number(prediction.high.value()),
                                   number(prediction.reading_gib.value),
                                   number(prediction.fullness.value)};
    for (const char* name : kServingMeasures)
      cells.push_back(prediction.serving.contains(name) ? number(prediction.serving.at(name).value) : "");
    text += csv_line(cells);
  }
  return text;
}

/// Names the first few runs that the others cannot account for.
void warn_of_outliers(const std::vector<const Run*>& runs, const std::vector<Prediction>& held_out,
                      Notes& warnings) {
  constexpr int kMostNamed = 5;
  int named = 0;
  for (std::size_t index = 0; index < runs.size() && named < kMostNamed; ++index) {
    const Seconds predicted(held_out[index].step_s.value);
    const Seconds measured = runs[index]->measured.step.value_or(predicted);
    if (!runs[index]->measured.step || (measured < 2 * predicted && predicted < 2 * measured)) continue;
    const Place& place = runs[index]->document.place;
    warnings.push_back(
        fmt::format("{}:{}: measured {}, but the other runs imply {}; check the row, and the unit of step_s",
                    place.file, place.line, readable(measured), readable(predicted)));
    ++named;
  }
}

void check_hold_out(const CalibrationRequest& request, const std::vector<const Run*>& runs) {
  for (const std::string& column : request.hold_out) {
    if (std::ranges::any_of(runs,
                            [&](const Run* run) { return run->cell(column) != runs.front()->cell(column); }))
      continue;
    throw InputError(
        {.file = "--hold-out"},
        fmt::format("the runs do not differ in a column '{}'; name one in which they do", column));
  }
}

/// Runs of one kind.
void fit_runs(const CalibrationRequest& request, const std::vector<const Run*>& runs, Predictor& predictor,
              const Profile& base, Calibration& calibration) {
  if (runs.empty()) return;
  check_hold_out(request, runs);
  const RunFit fit(predictor, runs, base, calibration.profile, reach_of(request));
  calibration.profile = fit.profile();
  const std::size_t earlier = calibration.after.size();
  for (const std::string& column : hold_outs_of(request)) {
    const std::vector<Prediction> predictions = fit.cross_validate(column);
    if (calibration.after.size() == earlier) warn_of_outliers(runs, predictions, calibration.warnings);
    calibration.after.push_back(
        {column, accuracy_of(runs, predictions), held_out_csv(runs, predictions, column)});
  }
  if (fit.median_error() < kMostErrorAfterFit) return;
  throw InputError({.file = runs.front()->document.place.file},
                   fmt::format("the fit is still {:.0f}% off for most runs, so there is no profile; check "
                               "their settings and units{}",
                               100 * fit.median_error(),
                               calibration.warnings.empty() ? "" : " (" + calibration.warnings.back() + ")"));
}

}  // namespace

std::string held_out_predictions(const Calibration& calibration) {
  std::string text =
      "held_out,id,line,predicted_step_s,predicted_low_s,predicted_high_s,predicted_reading_gib,predicted_"
      "fullness";
  for (const char* name : kServingMeasures) text += fmt::format(",predicted_{}", name);
  text += '\n';
  for (const CrossValidation& validation : calibration.after) text += validation.predictions_csv;
  return text;
}

Calibration calibrate(const CalibrationRequest& request, const ProgressReport& report) {
  const Catalogue catalogue =
      request.from_priors ? standard_catalogue().uncalibrated() : standard_catalogue();
  // Forked while this process is small, which makes their forks cheap.
  Predictor predictor(catalogue, request.jobs, report);
  Calibration calibration{.profile = request.profile};
  Measurements measured;
  for (const std::string& file : request.files)
    read_file(file, request, catalogue, measured, calibration.notes);

  check_options_apply(request, measured);
  const std::size_t passes = RunFit::most_passes(reach_of(request)) + hold_outs_of(request).size();
  predictor.expect((1 + passes) * measured.runs.size());
  const std::vector<const Run*> runs = usable_runs(measured.runs, predictor, request.profile, calibration);
  predictor.expect(passes * runs.size());
  if (runs.empty() && measured.benchmarks.empty()) {
    const Notes& causes = calibration.warnings.empty() ? calibration.notes : calibration.warnings;
    throw InputError(
        {.file = request.files.front()},
        fmt::format("there is nothing to fit; give valid runs with step_s, peak_mem_gib or oom, a verl log "
                    "with steps, a serving benchmark's output, or an nccl-tests log{}",
                    causes.empty() ? "" : " (" + causes.front() + ")"));
  }

  BenchmarkFit benchmarks =
      fit_benchmarks(measured.benchmarks, overlaid(catalogue.profile(), request.profile), reach_of(request));
  calibration.profile = overlaid(request.profile, benchmarks.changes);
  calibration.benchmarks = std::move(benchmarks.errors);
  check_benchmark_errors(calibration.benchmarks);
  for (const BenchmarkErrors& errors : calibration.benchmarks) {
    if (!errors.improved)
      calibration.notes.push_back(fmt::format(
          "No fit suits the {} benchmarks better than their constants do, so those stay.", errors.kind));
  }
  // RL runs on what the other two have fitted.
  for (const RunKind kind : {RunKind::training, RunKind::serving, RunKind::rl}) {
    std::vector<const Run*> alike = runs;
    std::erase_if(alike, [kind](const Run* run) { return run->kind() != kind; });
    fit_runs(request, alike, predictor, catalogue.profile(), calibration);
  }
  review_constants(calibration, request.profile, benchmarks.changes);
  return calibration;
}

}  // namespace rehearse
