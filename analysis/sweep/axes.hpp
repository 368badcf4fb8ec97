#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "analysis/results/study.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

struct VariedKey {
  std::string key;
  std::vector<std::string> values;  ///< As YAML.
};

/// Keys whose values move together.
using Axis = std::vector<VariedKey>;

/// `KEY=A,B,C`, where an item may be a range such as `1..8`, `0..1:0.25` or `100..800:x2 Gb/s`. Keys that
/// are joined by `;` move together.
Axis parse_axis(const std::string& text);

struct AxesFile {
  std::vector<Axis> axes;
  std::optional<std::int64_t> sample;
};

AxesFile read_axes(const std::filesystem::path& path);

/// The combinations of some axes, with the last moving fastest; or a random sample of them, in that order.
class Grid {
 public:
  /// Refuses a key that is varied twice, and more points than a study can have.
  explicit Grid(std::vector<Axis> axes, std::optional<std::int64_t> sample = std::nullopt,
                int sample_seed = 1);

  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::vector<std::string> keys() const;
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  /// As `--set` takes them.
  [[nodiscard]] std::vector<std::string> settings(std::int64_t point) const;
  /// The same for people.
  [[nodiscard]] std::vector<std::string> labels(std::int64_t point) const;
  [[nodiscard]] std::vector<Cell> cells(std::int64_t point) const;

  /// Differs between any two grids that differ.
  [[nodiscard]] std::string identity() const;

 private:
  [[nodiscard]] std::vector<std::string> values(std::int64_t point) const;

  std::vector<Axis> axes_;
  std::vector<bool> numeric_;  // By key.
  std::int64_t size_ = 1;
  std::vector<std::int64_t> sample_;
  int sample_seed_;
};

}  // namespace rehearse
