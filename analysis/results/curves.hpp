#pragma once

#include "sim/values/result.hpp"

namespace rehearse {

/// A table that reports draw: a line for each row name.
inline Table curve_table(const std::string& name, std::string label, MetricInfo x, MetricInfo y) {
  return {"curve_" + name, std::move(label), {std::move(x), std::move(y)}, {}, {}, true};
}

inline void add_point(Table& curve, const std::string& line, double x, double y) {
  curve.row_names.push_back(line);
  curve.rows.push_back({x, y});
}

}  // namespace rehearse
