#include "analysis/report/ranked_results.hpp"

#include "analysis/sweep/findings.hpp"

namespace rehearse {

// The answer is concluded anew, so that it names the point that the page marks, whichever version stored it.
RankedResults::RankedResults(ResultReader& file)
    : file_(file), study_(file.study()), columns_(file.columns()) {
  const PointSource stored = [&file](std::size_t row) { return file.point(row); };
  ranking_ = ranking_of(rows(), stored);
  if (study_.kind != "sweep") return;
  conclude_sweep(study_, rows(), stored, ranking_);
  Point all{.readings = columns_};
  for (Reading& reading : all.readings) reading.value = 1;
  ranking_.complete(all);
  for (std::size_t at = columns_.size(); at < all.readings.size(); ++at) {
    if (!all.readings[at].minor) columns_.push_back(all.readings[at]);
  }
}

Point RankedResults::point(std::size_t row) {
  Point point = file_.point(row);
  if (study_.kind == "sweep") ranking_.complete(point);
  return point;
}

}  // namespace rehearse
