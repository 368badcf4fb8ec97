#pragma once

#include <filesystem>
#include <functional>
#include <memory>

#include "analysis/output/output_file.hpp"
#include "analysis/results/study.hpp"

// Result files in HDF5; docs/results.md has the layout. Points pass through a block at a time, so memory
// does not grow with their number.
namespace rehearse {

inline constexpr int kResultFormat = 1;

/// It may be asked for a row more than once, always in ascending runs.
using PointSource = std::function<Point(std::size_t row)>;

/// The same study and points give the same bytes. The file must have `kResultSeal`.
void write_results(const OutputFile& file, const Study& study, std::size_t rows, const PointSource& source);

class ResultReader {
 public:
  /// Refuses a file that is missing, damaged, foreign, or of a newer format. It forks, so call it only while
  /// this process has one thread.
  explicit ResultReader(const std::filesystem::path& path);
  ResultReader(ResultReader&& other) noexcept;
  ResultReader& operator=(ResultReader&& other) noexcept;
  ~ResultReader();

  [[nodiscard]] const Study& study() const;
  [[nodiscard]] std::size_t rows() const;

  /// All that any point has, in order. `minor` is true if it is so for every point.
  [[nodiscard]] const std::vector<Reading>& columns() const;

  /// Fastest in ascending order.
  Point point(std::size_t row);

 private:
  struct Internals;
  std::unique_ptr<Internals> state_;
};

}  // namespace rehearse
