#pragma once

#include "analysis/runs/prediction.hpp"
#include "analysis/runs/run.hpp"
#include "scenarios/listings.hpp"

namespace rehearse {

/// What a serving benchmark is judged by.
enum class ServingFigure : std::uint8_t { tpot, throughput, ttft };

inline constexpr std::array kServingFigures{ServingFigure::tpot, ServingFigure::throughput,
                                            ServingFigure::ttft};

/// The measurement that stands for it: the mean, or else the median. None for the throughput of a load that
/// has a rate and was kept up with, since that is only the rate.
std::optional<std::string> measure_of(const Run& run, ServingFigure figure);

/// Predicted over measured; empty without either.
std::optional<double> ratio_of(const Run& run, const Prediction& prediction, ServingFigure figure);

/// Median errors by source, and their means. Empty if no run serves.
Listing serving_accuracy(const std::vector<const Run*>& runs, const std::vector<Prediction>& predictions);

}  // namespace rehearse
