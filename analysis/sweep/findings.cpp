#include "analysis/sweep/findings.hpp"

#include <fmt/format.h>

#include <set>

#include "analysis/results/run_study.hpp"
#include "sim/values/quantity_text.hpp"

namespace rehearse {
namespace {

/// The points of one status.
struct Census {
  double count = 0;
  Point example;  // Of `ok` the fastest, and else the first.
};

Table status_table(const std::array<Census, 4>& all) {
  Table table{.name = "statuses",
              .label = "Points by status",
              .columns = {{"points", "points", Unit::count}},
              .minor = true};
  for (std::size_t status = 0; status < all.size(); ++status) {
    table.row_names.emplace_back(name_of(static_cast<Status>(status)));
    table.rows.push_back({all[status].count});
  }
  return table;
}

std::string example_of(const Study& study, const Point& point) {
  return fmt::format("such as {}: {}", settings_of(study.varied, point),
                     point.reason.substr(0, point.reason.find('\n')));
}

bool is_within_targets(const Point& point) {
  return point.find("missed_share") != nullptr && point.value("meets_targets") > 0;
}

/// The lower the better. Turning jobs away must not win, and of services that meet their targets the cheapest
/// does.
std::pair<double, double> rank_of(const Point& point, const std::string& metric) {
  if (is_within_targets(point))
    return {-1, point.find("million_tokens_usd") != nullptr ? point.value("million_tokens_usd")
                                                            : 1 / point.value("output_tokens_per_gpu_s")};
  return {std::fmax(0, point.value("rejected_count")), std::fmin(point.value(metric), HUGE_VAL)};
}

std::string describe_fastest(const Study& study, const std::string& points, const Point& fastest,
                             const Ranking& ranking) {
  std::string text = fmt::format("The {} of the {} has {}, and {}.",
                                 is_within_targets(fastest) ? "cheapest within the targets" : "fastest",
                                 points, settings_of(study.varied, fastest), describe_headline(fastest));
  if (ranking.is_by_work()) {
    Point complete = fastest;
    ranking.complete(complete);
    text += fmt::format(" The points differ in their work, so they are ranked by the time for {}: here {}.",
                        ranking.unit_of_work(), readable(Seconds(complete.value(ranking.metric()))));
  }
  return text;
}

}  // namespace

Ranking ranking_of(std::size_t rows, const PointSource& source) {
  Ranking ranking;
  for (std::size_t row = 0; row < rows; ++row) {
    if (const Point point = source(row); point.status == Status::ok) ranking.include(point);
  }
  return ranking;
}

void conclude_sweep(Study& study, std::size_t rows, const PointSource& source, const Ranking& ranking) {
  const std::string metric = ranking.metric();
  std::array<Census, 4> all;
  std::set<double> rejections;
  std::pair best{HUGE_VAL, HUGE_VAL};
  for (std::size_t row = 0; row < rows; ++row) {
    const Point point = source(row);
    Census& census = all[static_cast<std::size_t>(point.status)];
    if (census.count++ == 0) census.example = point;
    const Reading* rejected = point.find("rejected_count");
    if (rejected != nullptr) rejections.insert(rejected->value);
    if (point.status != Status::ok) continue;
    Point complete = point;
    ranking.complete(complete);
    const std::pair rank = rank_of(complete, metric);
    if (rank >= best) continue;
    best = rank;
    census.example = point;
  }

  const auto& [ok, misfits, invalid, failed] = all;
  const auto points = [&](double count) {
    return readable(count) + (study.shard.count > 1 ? fmt::format(" points of shard {}/{}", study.shard.index,
                                                                  study.shard.count)
                                                    : " points");
  };
  std::vector<std::string>& findings = study.findings = {};
  if (failed.count > 0)
    findings.push_back(fmt::format(
        "{} of the {} failed for an internal reason or timed out, {}. The sweep is "
        "incomplete; the same command tries them again.",
        readable(failed.count), points(static_cast<double>(rows)), example_of(study, failed.example)));
  const double finished = static_cast<double>(rows) - failed.count;
  const std::string others = (failed.count > 0 ? "other " : "") + points(finished);
  if (ok.count > 0) findings.push_back(describe_fastest(study, others, ok.example, ranking));
  if (ok.count == 0 && (finished > 0 || rows == 0))
    findings.push_back(fmt::format("None of the {} is valid and fits.", others));
  if (const std::optional<std::string> caveat = ranking.caveat(); caveat && ok.count > 1)
    findings.push_back(*caveat);
  if (rejections.size() > 1)
    findings.emplace_back(
        "Some points reject more jobs than others. They rank last, since waits are only of the jobs that "
        "ran.");
  for (const auto& [census, outcome] :
       {std::pair(&misfits, "do not fit in memory or cannot finish"), {&invalid, "are invalid"}}) {
    if (census->count > 0)
      findings.push_back(fmt::format("{} of them {}, {}", readable(census->count), outcome,
                                     example_of(study, census->example)));
  }
  study.tables = {status_table(all)};
}

double count_of(const Study& study, Status status) {
  return study.tables.at(0).rows.at(static_cast<std::size_t>(status)).at(0);
}

}  // namespace rehearse
