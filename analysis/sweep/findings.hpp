#pragma once

#include "analysis/results/ranking.hpp"
#include "analysis/results/result_file.hpp"

// What a sweep concludes. It depends only on the points, so shards that are merged give the same.
namespace rehearse {

/// Among the points that fit.
Ranking ranking_of(std::size_t rows, const PointSource& source);

/// Sets the study's findings, and its table of statuses.
void conclude_sweep(Study& study, std::size_t rows, const PointSource& source, const Ranking& ranking);

/// Of a study that has been concluded.
double count_of(const Study& study, Status status);

}  // namespace rehearse
