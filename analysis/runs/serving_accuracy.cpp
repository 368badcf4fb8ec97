#include "analysis/runs/serving_accuracy.hpp"

#include <fmt/format.h>

#include "analysis/statistics.hpp"
#include "sim/quantile.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

bool shows_capacity(const Run& run) {
  constexpr double kKeptUp = 0.9;
  const Node* rate = find_path(run.document, "serving.requests.per_s");
  const Node* output = find_path(run.document, "serving.requests.output_tokens.mean");
  if (rate == nullptr || output == nullptr) return rate == nullptr;
  return run.measured.serving.at("output_tokens_per_s") <
         kKeptUp * parse_number(rate->text).value_or(0) * parse_number(output->text).value_or(0);
}

struct SourceErrors {
  int runs = 0;
  std::array<std::vector<double>, kServingFigures.size()> errors;
};

}  // namespace

std::optional<std::string> measure_of(const Run& run, ServingFigure figure) {
  const std::map<std::string, double>& measured = run.measured.serving;
  if (figure == ServingFigure::throughput)
    return measured.contains("output_tokens_per_s") && shows_capacity(run)
               ? std::optional("output_tokens_per_s")
               : std::nullopt;
  for (const char* statistic : {"mean", "p50"}) {
    std::string name = fmt::format("{}_{}_s", figure == ServingFigure::tpot ? "tpot" : "ttft", statistic);
    if (measured.contains(name)) return name;
  }
  return std::nullopt;
}

std::optional<double> ratio_of(const Run& run, const Prediction& prediction, ServingFigure figure) {
  const std::optional<std::string> name = measure_of(run, figure);
  if (!name || !prediction.serving.contains(*name)) return std::nullopt;
  return prediction.serving.at(*name).value / run.measured.serving.at(*name);
}

Listing serving_accuracy(const std::vector<const Run*>& runs, const std::vector<Prediction>& predictions) {
  std::map<std::string, SourceErrors> sources;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    if (runs[index]->measured.serving.empty() || !predictions[index].simulated()) continue;
    SourceErrors& source = sources[runs[index]->site()];
    ++source.runs;
    for (std::size_t figure = 0; figure < kServingFigures.size(); ++figure) {
      if (const std::optional<double> ratio =
              ratio_of(*runs[index], predictions[index], kServingFigures.at(figure)))
        source.errors.at(figure).push_back(std::abs(*ratio - 1));
    }
  }
  if (sources.empty()) return {};
  Listing rows{{"source", "runs", "median error: per token", "throughput", "first token"}};
  SourceErrors medians;
  for (auto& [name, source] : sources) {
    rows.push_back({name, std::to_string(source.runs)});
    medians.runs += source.runs;
    for (std::size_t figure = 0; figure < kServingFigures.size(); ++figure) {
      std::vector<double>& errors = source.errors.at(figure);
      std::ranges::sort(errors);
      rows.back().push_back(errors.empty()
                                ? "-"
                                : fmt::format("{:.1f}%", 100 * medians.errors.at(figure).emplace_back(
                                                                   quantile_of(errors, 0.5))));
    }
  }
  if (sources.size() == 1) return rows;
  rows.push_back({"mean of sources", std::to_string(medians.runs)});
  for (const std::vector<double>& errors : medians.errors)
    rows.back().push_back(errors.empty() ? "-"
                                         : fmt::format("{:.1f}%", 100 * mean_of(errors, std::identity())));
  return rows;
}

}  // namespace rehearse
