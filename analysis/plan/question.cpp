#include "analysis/plan/question.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "scenarios/document.hpp"
#include "scenarios/files/dates.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

constexpr std::size_t kListed = 6;

/// What the doubt has beyond the model's error, such as luck with failures, is the option's own.
Prospect prospect_of(const PlanOption& option) {
  const double size = std::abs(option.objective);
  const double all =
      (option.objective > 0 ? size * std::log1p(option.doubt / size) : option.doubt) / kRangeDeviations;
  const double of_model = option.error ? size * option.error->deviation() : 0;
  const double shared = std::min(all, of_model);
  return {option.name, option.objective, option.error, of_model > 0 ? shared / of_model : 0,
          std::sqrt(all * all - shared * shared)};
}

std::optional<Seconds> start_of(const Node& plan) {
  const Node* start = plan.find("start");
  if (start == nullptr) return std::nullopt;
  const std::optional<Seconds> date = parse_date(start->text);
  if (!date) codec::refuse_value(*start, "a date such as 2027-01-15");
  return date;
}

}  // namespace

Seconds PlanContext::until(const Node& value) const {
  const std::optional<Seconds> date = parse_date(value.text);
  if (!date) return codec::TimeOrZero::read(value);
  const std::optional<Seconds> start = start_of(plan);
  if (!start)
    value.refuse(
        "a date needs the plan's start; add that, such as start: 2027-01-15, or give a time such as 60 days");
  return std::max(Seconds(), *date - *start);
}

std::string PlanContext::when(Seconds time) const {
  const std::optional<Seconds> start = start_of(plan);
  return start ? fmt::format("{} ({})", readable(time), date_text(*start + time)) : readable(time);
}

void PlanContext::needs(const char* block) const {
  if (find_path(scenario, block) == nullptr)
    throw InputError({scenario.place.file, scenario.place.line, std::string("scenario.") + block},
                     "is missing, and this question needs it; add it");
}

void PlanContext::needs_run_length() const {
  if (find_path(scenario, "training.dataset") == nullptr) needs("training.tokens");
}

void PlanContext::needs_one_rl_run() const {
  if (find_path(scenario, "rl.pipelines") != nullptr)
    refuse("scenario.rl.pipelines", "this question is about one run; remove this, or use compare or sweep");
}

std::optional<Node> PlanContext::laid_out(Node document) const {
  Node steps = document;
  steps.erase("reliability");
  const SearchOutcome outcome = search({.document = steps, .best = 1}, simulator);
  if (outcome.ranked.empty()) return std::nullopt;
  return with_settings(std::move(document), outcome.ranked.front().change.settings);
}

Result PlanContext::simulated(const Node& document) const {
  Simulated simulated = simulator.simulate(document, {});
  if (simulated.status == Status::invalid) throw InputError({}, simulated.reason);
  if (!simulated.result) throw SimulationError(simulated.reason);
  return std::move(*simulated.result);
}

void recommend(const std::vector<PlanOption>& ranked, const std::vector<MetricInfo>& columns,
               const std::string& to_decide, Advice& advice) {
  const PlanOption& best = ranked.front();
  Table table{"options", "The recommendation, and the runners-up", columns};
  std::vector<Prospect> prospects;
  for (const PlanOption& option : std::span(ranked).first(std::min(kListed, ranked.size()))) {
    table.row_names.push_back(option.name);
    table.rows.push_back(option.row);
    if (option.scenario.is_block()) advice.options.push_back({option.name, option.scenario});
    prospects.push_back(prospect_of(option));
  }
  const std::optional<Odds> odds = odds_of(prospects);
  const std::vector<std::string> rivals = odds ? odds->rivals : std::vector<std::string>();
  if (odds) {
    advice.result.findings.push_back(odds->finding);
    advice.result.tables.insert(advice.result.tables.begin(), odds->table);
  }
  for (std::size_t column = 0; column < columns.size(); ++column) {
    if (!std::isnan(best.row[column]))
      advice.result.metrics.push_back({columns[column], best.row[column], true});
  }
  advice.result.metrics.push_back(
      {{"rival_count", "Options within the error", Unit::count}, static_cast<double>(rivals.size()), true});
  advice.result.tables.insert(advice.result.tables.begin(), std::move(table));
  if (!rivals.empty())
    advice.result.findings.push_back(fmt::format(
        "It is too close to call against {}{}. To decide, {}.", rivals.front(),
        rivals.size() > 1 ? fmt::format(" and {} more of those listed", rivals.size() - 1) : "", to_decide));
}

void add_notes(const Notes& notes, Advice& advice) {
  for (const std::string& note : notes) {
    if (std::ranges::count(advice.result.notes, note) == 0) advice.result.notes.push_back(note);
  }
}

std::string layout_of(const Node& document) {
  const Node* block =
      document.find("training") != nullptr ? document.find("training") : find_path(document, "rl.train");
  std::vector<std::string> parts;
  for (const std::string key : {"tp", "pp", "cp", "ep", "zero", "recompute"}) {
    const Node* value = block != nullptr ? block->find(key) : nullptr;
    const bool plain =
        value == nullptr || value->text == "none" || value->text == (key == "zero" ? "0" : "1");
    if (!plain) parts.push_back(key + " " + value->text);
  }
  const auto is = [block](const char* key, std::string_view text) {
    return block != nullptr && block->find(key) != nullptr && block->find(key)->text == text;
  };
  if (is("loss", "fused")) parts.emplace_back("fused loss");
  if (is("expandable_segments", "true")) parts.emplace_back("expandable segments");
  if (const Node* offload = block != nullptr ? block->find("offload") : nullptr;
      offload != nullptr && !offload->children.empty())
    parts.emplace_back("offloading");
  return parts.empty() ? "plain data parallelism" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string reason_of(const InputError& error) {
  return InputError({.key = error.place().key}, error.problem()).what();
}

std::string in_words(double count) {
  for (const auto& [size, word] : {std::pair(1e12, " trillion"), {1e9, " billion"}, {1e6, " million"}}) {
    if (count >= 0.9995 * size) return fmt::format("{:.3g}{}", count / size, word);
  }
  const double place = std::pow(10, std::floor(std::log10(std::max(count, 1.0))) - 2);
  if (count >= 999) return readable(std::round(count / place) * place);
  return count >= 1 && count < 10 && count != std::floor(count) ? fmt::format("{:.2f}", count)
                                                                : fmt::format("{:.3g}", count);
}

std::string money(double usd) { return in_words(usd) + " USD"; }

}  // namespace rehearse
