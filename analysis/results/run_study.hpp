#pragma once

#include "analysis/results/study.hpp"
#include "scenarios/scenario.hpp"

namespace rehearse {

/// The study of one run, with as much of its timeline as a page can show.
Study study_of(const Scenario& scenario, const Result& result);

/// "15.64 s (80% range 13.93 s to 17.55 s)".
std::string step_with_range(const Point& point);

/// "training.tp=8, training.pp=4".
std::string settings_of(const std::vector<std::string>& keys, const Point& point);

/// The main time of a point that has results, as the end of a sentence: "takes 2 s a step".
std::string describe_headline(const Point& point);

}  // namespace rehearse
