#include <boost/algorithm/string/erase.hpp>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "analysis/compare.hpp"
#include "analysis/json.hpp"
#include "analysis/results/result_file.hpp"
#include "analysis/search/search.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "scenarios/document.hpp"
#include "sim/values/codecs.hpp"
#include "sim/values/quantity_text.hpp"

// The commands that choose between layouts and between policies.
namespace rehearse {
namespace {

void write_points(const std::optional<OutputFile>& out, const Study& study,
                  const std::vector<Point>& points) {
  if (out) write_results(*out, study, points.size(), [&points](std::size_t row) { return points[row]; });
}

std::string text_of(const SearchReport& report, const SearchOutcome& outcome) {
  if (!report.best) return to_text({.title = report.study.title, .findings = report.study.findings});
  Result shown = *report.best;
  shown.findings = report.study.findings;
  shown.findings.front() += "\n  " + outcome.ranked.front().change.arguments();
  if (report.edits) {
    shown.findings.front() += report.edits->empty()
                                  ? "\nYour job has that layout already."
                                  : fmt::format("\nIn your job:\n  {}", fmt::join(*report.edits, "\n  "));
  }
  shown.notes = report.study.notes;
  std::erase_if(shown.splits,
                [&shown](const Split& split) { return split.info.name != shown.splits.front().info.name; });
  shown.tables = {report.runners_up};
  if (report.odds) shown.tables.push_back(*report.odds);
  return to_text(shown);
}

/// What `--set` gives is not searched.
std::vector<std::string> searchable_keys(const Import& job, const std::vector<std::string>& settings) {
  std::vector<std::string> keys = job.searchable;
  for (std::string key : settings) {
    boost::erase_first(key, "replicas.");
    std::erase_if(keys, [&](const std::string& each) {
      return each.substr(0, each.find('=')) == key.substr(0, key.find('='));
    });
  }
  return keys;
}

void add_edits(const Import& job, const SearchRequest& request, const Change& winner, Simulator& simulator,
               SearchReport& report) {
  const EditedJob edited = job.edited_to(with_settings(request.document, winner.settings));
  std::vector<std::string>& lines = report.edits.emplace();
  for (const Edit& edit : edited.edits) {
    lines.push_back(edit.place.line == 0 ? edit.text
                                         : fmt::format("{}  # {}, line {}", edit.text,
                                                       name_of_file(edit.place.file), edit.place.line));
  }
  for (const std::string& key : request.free) {
    const auto is_it = [&](const std::string& each) {
      return ("." + each.substr(0, each.find('='))).ends_with("." + key);
    };
    if (std::ranges::none_of(job.searchable, is_it))
      lines.push_back(fmt::format("# No setting of this job is known for {}.", key));
  }
  if (edited.document.find("serving") != nullptr) return;
  Node document = edited.document;
  if (const Node* profile = request.document.find("profiles")) document.put("profiles", *profile);
  const Simulated check = simulator.simulate(document, {});
  constexpr double kAlike = 0.01;
  if (!check.result) {
    lines.push_back("# These settings change more than the searched keys, and the job then fails: " +
                    check.reason);
  } else if (const double step = (*check.result)["step_s"];
             std::abs(step / (*report.best)["step_s"] - 1) > kAlike) {
    lines.push_back(fmt::format("# These settings change more than the searched keys, so a step takes {}.",
                                readable(Seconds(step))));
  }
}

std::vector<Alternative> alternatives_of(const Arguments& arguments) {
  constexpr std::int64_t kMostRuns = 100000;
  const Grid grid = grid_of(arguments);
  if (grid.size() * std::ssize(arguments.inputs) * arguments.seeds > kMostRuns)
    throw InputError({.file = "compare"},
                     "alternatives times seeds is more than 100,000; give fewer, or use sweep");
  std::vector<Alternative> all;
  for (const std::string& input : arguments.inputs) {
    const Node document = document_of(arguments, input);
    for (std::int64_t point = 0; point < grid.size(); ++point) {
      std::vector<std::string> words = grid.labels(point);
      Alternative& alternative = all.emplace_back(Alternative{"", document});
      for (const std::string& setting : grid.settings(point)) {
        if (setting.starts_with("seed="))
          throw InputError({.file = "--vary"}, "every alternative meets the same seeds; use --seeds N");
        apply_setting(alternative.document, setting);
      }
      if (arguments.inputs.size() > 1 || words.empty()) words.insert(words.begin(), input);
      alternative.name = fmt::format("{}", fmt::join(words, " "));
    }
  }
  return all;
}

}  // namespace

ExitCode search_command(const Arguments& arguments) {
  const Input input = input_of(arguments, arguments.input);
  SearchRequest request{
      input.document, arguments.free,
      codec::Choice<Objective>{}.read(Node::scalar(arguments.objective, {.file = "--objective"})),
      arguments.best};
  if (input.imported) request.within = searchable_keys(*input.imported, arguments.settings);
  OutputRules rules = rules_of(arguments, {request.document});
  const std::optional<OutputFile> out = claim_results(arguments, "search", rules);
  SearchOutcome outcome;
  const SearchReport report = with_simulator(arguments, [&](Simulator& simulator) {
    outcome = search(request, simulator);
    SearchReport found = report_on(request, outcome, simulator);
    if (input.imported && found.best)
      add_edits(*input.imported, request, outcome.ranked.front().change, simulator, found);
    return found;
  });
  print_answer(
      arguments, [&] { return to_json(outcome, report); }, [&] { return text_of(report, outcome); });
  if (!report.best && arguments.json) std::cerr << outcome.failure << '\n';
  write_points(out, report.study, report.points);
  return report.best ? ExitCode::done : ExitCode::infeasible;
}

ExitCode compare_command(const Arguments& arguments) {
  const CompareRequest request{alternatives_of(arguments), arguments.seeds, arguments.metric,
                               arguments.best_layout};
  std::vector<Node> documents(request.alternatives.size());
  std::ranges::transform(request.alternatives, documents.begin(), &Alternative::document);
  OutputRules rules = rules_of(arguments, documents);
  const std::optional<OutputFile> out = claim_results(arguments, "compare", rules);
  const Comparison comparison =
      with_simulator(arguments, [&](Simulator& simulator) { return compare(request, simulator); });
  const Study& study = comparison.study;
  print_findings(
      arguments, [&] { return to_json(comparison); }, study);
  write_points(out, study, comparison.points);
  return comparison.any_fits ? ExitCode::done : ExitCode::infeasible;
}

}  // namespace rehearse
