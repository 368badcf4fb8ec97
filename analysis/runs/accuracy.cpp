#include "analysis/runs/accuracy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include "analysis/runs/serving_accuracy.hpp"
#include "analysis/statistics.hpp"

namespace rehearse {
namespace {

struct Compared {
  const Run* run;
  const Prediction* prediction;
};

/// The mean of `of(item)` over the items for which it has a value.
template <class Items, class Of>
std::optional<double> mean_of_known(const Items& items, const Of& of) {
  std::vector<double> known;
  for (const auto& item : items) {
    if (const std::optional<double> value = std::invoke(of, item)) known.push_back(*value);
  }
  return known.empty() ? std::nullopt : std::optional(mean_of(known, std::identity()));
}

std::optional<double> step_error(const Compared& row) {
  const std::optional<Seconds> measured = row.run->measured.step;
  return measured ? std::optional(Seconds(row.prediction->step_s.value) / *measured - 1) : std::nullopt;
}

/// Runs that do the same work on the same hardware are layouts to choose between.
std::string task_of(const Run& run) {
  std::string task;
  for (const char* column :
       {"framework", "gpu", "gpus", "internode", "internode_gbps_per_node", "model", "layers", "hidden",
        "heads", "seq_len", "global_batch", "precision", "scenario"}) {
    task += run.cell(column) + "\n";
  }
  return task;
}

using Tasks = std::map<std::string, std::vector<Compared>>;

Tasks tasks_of(const std::vector<Compared>& rows) {
  Tasks tasks;
  for (const Compared& row : rows) {
    if (row.run->measured.step && !row.run->is_rl()) tasks[task_of(*row.run)].push_back(row);
  }
  return tasks;
}

/// Of each layout and the next of its task: how often their ratio is within its 80% range.
std::optional<double> ratio_coverage_of(const Tasks& tasks) {
  std::vector<double> hits;
  for (const auto& [task, layouts] : tasks) {
    for (std::size_t index = 1; index < layouts.size(); ++index) {
      const ModelError& one = layouts[index - 1].prediction->errors.at("step");
      const ModelError& next = layouts[index].prediction->errors.at("step");
      const double variance =
          covariance_of(one, one) + covariance_of(next, next) - 2 * covariance_of(one, next);
      const double miss =
          std::log1p(step_error(layouts[index]).value()) - std::log1p(step_error(layouts[index - 1]).value());
      hits.push_back(miss * miss <= kRangeDeviations * kRangeDeviations * variance ? 1 : 0);
    }
  }
  return hits.empty() ? std::nullopt : std::optional(mean_of(hits, std::identity()));
}

std::optional<double> regret_of(const Tasks& tasks) {
  const auto measured = [](const Compared& row) { return row.run->measured.step.value_or(Seconds()); };
  const auto preference = [](const Compared& row) {
    return std::pair(row.prediction->status, row.prediction->step_s.value);
  };
  return mean_of_known(tasks, [&](const auto& task) -> std::optional<double> {
    const std::vector<Compared>& layouts = task.second;
    if (layouts.size() < 2) return std::nullopt;
    return measured(std::ranges::min(layouts, {}, preference)) /
               measured(std::ranges::min(layouts, {}, measured)) -
           1;
  });
}

Accuracy accuracy_of(const std::string& source, const std::vector<Compared>& rows) {
  using Value = std::optional<double>;
  const auto absolute_error = [](const Compared& row) {
    const Value error = step_error(row);
    return error ? Value(std::abs(*error)) : Value();
  };
  const auto covered = [](const Compared& row) {
    const std::optional<Seconds> step = row.run->measured.step;
    return step ? Value(*step >= row.prediction->low && *step <= row.prediction->high) : Value();
  };
  const auto memory_error = [](const Compared& row) {
    const Measurement& measured = row.run->measured;
    return measured.memory ? Value(std::abs(row.prediction->reading_gib.value * kGiB / *measured.memory - 1))
                           : Value();
  };
  const auto fit_right = [](const Compared& row) {
    const std::optional<bool> failed = row.run->measured.out_of_memory;
    return failed ? Value(*failed == (row.prediction->status == Status::does_not_fit)) : Value();
  };
  const Tasks tasks = tasks_of(rows);
  return {source,
          static_cast<int>(rows.size()),
          mean_of_known(rows, absolute_error),
          mean_of_known(rows, step_error),
          mean_of_known(rows, covered),
          regret_of(tasks),
          mean_of_known(rows, memory_error),
          mean_of_known(rows, fit_right),
          ratio_coverage_of(tasks)};
}

constexpr std::array kFigures{&Accuracy::error,         &Accuracy::bias,         &Accuracy::coverage,
                              &Accuracy::regret,        &Accuracy::memory_error, &Accuracy::fit_right,
                              &Accuracy::ratio_coverage};

}  // namespace

AccuracyReport accuracy_of(const std::vector<const Run*>& runs, const std::vector<Prediction>& predictions) {
  std::map<std::string, std::vector<Compared>> by_source;
  std::vector<Compared> unsound;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Run& run = *runs[index];
    if (!predictions[index].simulated() || !run.measured.any() || run.kind() == RunKind::serving) continue;
    (run.is_sound() ? by_source[run.site()] : unsound).push_back({&run, &predictions[index]});
  }
  AccuracyReport report{.mean = {"mean of sources"},
                        .unsound = accuracy_of("tier C, apart", unsound),
                        .serving = serving_accuracy(runs, predictions)};
  for (const auto& [source, rows] : by_source)
    report.mean.runs += report.sources.emplace_back(accuracy_of(source, rows)).runs;
  for (const auto figure : kFigures) report.mean.*figure = mean_of_known(report.sources, figure);
  return report;
}

std::vector<Listing> AccuracyReport::listings() const {
  Listing rows{{"source", "runs", "mean error", "bias", "in range", "pick slower by", "memory error",
                "fit right", "ratios in range"}};
  const auto add = [&rows](const Accuracy& accuracy) {
    std::vector<std::string>& cells =
        rows.emplace_back(std::vector{accuracy.source, std::to_string(accuracy.runs)});
    for (const auto figure : kFigures)
      cells.push_back(accuracy.*figure ? fmt::format("{:.1f}%", 100 * (accuracy.*figure).value_or(0)) : "-");
  };
  std::ranges::for_each(sources, add);
  if (sources.size() > 1) add(mean);
  if (unsound.runs > 0) add(unsound);
  std::vector<Listing> all;
  if (rows.size() > 1) all.push_back(std::move(rows));
  if (!serving.empty()) all.push_back(serving);
  return all;
}

}  // namespace rehearse
