#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "analysis/json.hpp"
#include "analysis/laws/law_points.hpp"
#include "analysis/plan/plan.hpp"
#include "analysis/results/result_file.hpp"
#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "scenarios/document.hpp"
#include "scenarios/files/yaml.hpp"

namespace rehearse {
namespace {

Node plan_of(const Arguments& arguments) {
  Node plan = load_plan(arguments.input, arguments.settings);
  Node* scenario = plan.find("scenario");
  for (const std::string& profile : arguments.profiles) {
    if (scenario != nullptr && scenario->is_block())
      add_profile(*scenario, Node::scalar(profile, {.file = "--profile"}));
  }
  return plan;
}

std::string option_path(const std::filesystem::path& folder, std::size_t index) {
  return (folder / fmt::format("option-{}.yaml", index + 1)).string();
}

/// How many there will be is not yet known, so all that are there must be ours.
void check_options(const std::filesystem::path& folder, const OutputRules& rules) {
  constexpr std::size_t kMostOptions = 100;
  for (std::size_t index = 0; index < kMostOptions; ++index) {
    const std::string path = option_path(folder, index);
    const auto is_it = [&path](const std::filesystem::path& other) { return is_same_file(path, other); };
    if (has_content(path) || std::ranges::any_of(rules.in_use, is_it))
      OutputFile("--save", path, kOptionSeal, rules);
  }
}

void save_options(const Advice& advice, const std::filesystem::path& folder, const OutputRules& rules) {
  std::error_code ignored;  // Claiming a file in it says what is wrong.
  std::filesystem::create_directories(folder, ignored);
  // One that is refused leaves the others as they are.
  std::vector<OutputFile> files;
  while (files.size() < advice.options.size())
    files.emplace_back("--save", option_path(folder, files.size()), kOptionSeal, rules);
  for (std::size_t index = 0; index < files.size(); ++index) {
    std::string name = advice.options[index].name;
    std::ranges::replace(name, '\n', ' ');
    files[index].write(
        fmt::format("# {}\n{}", name, to_yaml(Scenario(advice.options[index].scenario).resolved())));
  }
  std::cerr << fmt::format("Saved {} scenarios in {}.\n", advice.options.size(), folder.string());
  if (const std::string next = option_path(folder, advice.options.size());
      std::filesystem::exists(next, ignored))
    std::cerr << fmt::format("warning: {} and any later ones are from an earlier plan\n", next);
}

}  // namespace

ExitCode plan_command(const Arguments& arguments) {
  const Node plan = plan_of(arguments);
  OutputRules rules = rules_of(arguments, {plan});
  const std::optional<OutputFile> out = claim_results(arguments, "plan", rules);
  if (arguments.save) check_options(*arguments.save, rules);
  Simulator simulator(arguments.jobs);
  const Advice advice = advise(plan, simulator);
  const Result& result = advice.result;
  std::cout << (arguments.json ? to_json(advice)
                               : to_text({.title = result.title,
                                          .findings = result.findings,
                                          .tables = result.tables,
                                          .notes = result.notes}));
  if (result.misfit && arguments.json) std::cerr << result.misfit->reason << '\n';
  const Study study{.kind = "plan",
                    .title = result.title,
                    .scenario = to_yaml(plan),
                    .findings = result.findings,
                    .notes = result.notes,
                    .tables = result.tables,
                    .points = 1};
  if (out) write_results(*out, study, 1, [&result](std::size_t /*row*/) { return point_of(result); });
  if (arguments.save) save_options(advice, *arguments.save, rules);
  return result.fits() ? ExitCode::done : ExitCode::infeasible;
}

ExitCode fit_law_command(const Arguments& arguments) {
  const Result result = fit_law(read_law_points(arguments.input, {}, arguments.loss), arguments.drop_highest);
  std::cout << (arguments.json ? to_json(result) : to_text(result));
  return ExitCode::done;
}

}  // namespace rehearse
