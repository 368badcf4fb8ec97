#pragma once

#include <boost/algorithm/string/case_conv.hpp>

#include <stdexcept>

#include "scenarios/importers/benchmarks.hpp"
#include "sim/values/codecs.hpp"

// What the readers of the rows of benchmark tables share.
namespace rehearse {

/// A row that is valid, but measures something that has no constants here.
struct LeftOut : std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Cells {
 public:
  Cells(const DataTable& table, const DataTable::Row& row, const Catalogue& names)
      : catalogue(names), table_(table), row_(row) {}

  [[nodiscard]] std::string word(std::string_view column) const {
    return boost::to_lower_copy(table_.cell(row_, column).value_or(Node()).text);
  }
  [[nodiscard]] Node node(const std::string& column) const {
    return table_.cell(row_, column).value_or(Node{.place = {table_.file(), row_.line, column}});
  }
  [[nodiscard]] double number(const std::string& column) const {
    return codec::Number{1e-3, 1e15}.read(node(column));
  }
  [[nodiscard]] int count(const std::string& column) const {
    return codec::Count{1, kMostGpus}.read(node(column));
  }

  const Catalogue& catalogue;

 private:
  const DataTable& table_;
  const DataTable::Row& row_;
};

void read_decode(const Cells& cells, BenchmarkSeries& series, Timed& point);

}  // namespace rehearse
