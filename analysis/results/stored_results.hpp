#pragma once

#include <H5Cpp.h>

#include "analysis/results/study.hpp"

// The datasets of a result file, as values. Whatever is missing or malformed throws `H5::Exception` or
// `std::out_of_range`. Other damage can crash or hang HDF5, so only `ResultReader`'s child calls these.
namespace rehearse {

struct StoredStudy {
  Study study;
  std::size_t rows = 0;
  std::vector<Reading> columns;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(study, rows, columns);
  }
};

/// Consecutive rows.
struct StoredRows {
  std::size_t first = 0;
  std::vector<Point> points;                ///< Without their readings,
  std::vector<std::vector<double>> values;  ///< which are here by column.

  template <class Archive>
  void serialize(Archive& archive) {
    archive(first, points, values);
  }
};

StoredStudy read_stored_study(const H5::H5File& file);

/// The block that has `row`.
StoredRows read_stored_rows(const H5::H5File& file, const StoredStudy& stored, std::size_t row);

}  // namespace rehearse
