#pragma once

#include "analysis/results/ranking.hpp"
#include "analysis/results/result_file.hpp"

namespace rehearse {

/// A result file as a page shows it. Where a sweep's points differ in their work, they have further columns
/// for equal work.
class RankedResults {
 public:
  /// The file must outlive this.
  explicit RankedResults(ResultReader& file);

  [[nodiscard]] const Study& study() const { return study_; }
  [[nodiscard]] std::size_t rows() const { return file_.rows(); }
  [[nodiscard]] const std::vector<Reading>& columns() const { return columns_; }
  [[nodiscard]] const Ranking& ranking() const { return ranking_; }

  /// Fastest in ascending order. Its readings are in no order.
  Point point(std::size_t row);

 private:
  ResultReader& file_;
  Study study_;
  Ranking ranking_;
  std::vector<Reading> columns_;
};

}  // namespace rehearse
