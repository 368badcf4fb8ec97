#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "sim/values/enum_names.hpp"
#include "sim/values/result.hpp"

// What a result file holds: one or many simulated points, and what was concluded from them.
namespace rehearse {

enum class Status : std::uint8_t { ok, does_not_fit, invalid, error };

inline const auto& names_of(Status /*unused*/) {
  static constexpr auto kNames = std::to_array<std::string_view>({"ok", "does_not_fit", "invalid", "error"});
  return kNames;
}

/// A metric, or a part of a split, such as `breakdown_s.compute`.
struct Reading {
  MetricInfo info;
  std::string split;  ///< The label of its split; empty for a metric.
  double value = 0;
  bool minor = false;  ///< It says little to people.

  template <class Archive>
  void serialize(Archive& archive) {
    archive(info, split, value, minor);
  }
};

/// The value of a varied key: a number if all the key's values are, else YAML.
using Cell = std::variant<double, std::string>;

std::string text_of(const Cell& cell);

/// One simulated scenario: a row of the file.
struct Point {
  std::int64_t index = 0;  ///< In the whole study, of which a shard has some.
  std::vector<Cell> varied;
  Status status = Status::ok;
  std::string reason;  ///< Unless the status is `ok`.
  std::vector<Reading> readings;
  std::map<std::string, ModelError> errors;  ///< As in its result. They are not stored.

  /// Null if the point lacks it.
  [[nodiscard]] const Reading* find(std::string_view name) const;
  /// NaN if it does.
  [[nodiscard]] double value(std::string_view name) const;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(index, varied, status, reason, readings);
  }
};

/// With its status, reason and readings.
Point point_of(const Result& result);

struct Shard {
  int index = 0;
  int count = 1;

  /// It has every `count`th point of a study, so that shards are alike in cost.
  [[nodiscard]] std::size_t rows_of(std::int64_t points) const {
    return (points + count - 1 - index) / count;
  }
  [[nodiscard]] std::int64_t point_at(std::size_t row) const {
    return static_cast<std::int64_t>(row) * count + index;
  }

  friend bool operator==(const Shard&, const Shard&) = default;
};

struct Study {
  std::string kind;  ///< The command that made it: `run`, `sweep`, `search`, `compare` or `plan`.
  std::string title;
  std::string scenario;  ///< As YAML; of `compare`, the first.
  std::vector<std::string> varied;
  std::vector<std::string> findings;  ///< The first is the answer, in a sentence.
  Notes notes;
  std::vector<Table> tables;
  std::vector<Track> timeline;  ///< Of a run, or of the winner of a search. It may be cut short.

  std::string fingerprint;  ///< Of all that decides a sweep's results.
  std::int64_t points = 0;  ///< In all shards.
  Shard shard;
  std::string version;  ///< Of the product that wrote it; set on reading.

  template <class Archive>
  void serialize(Archive& archive) {
    archive(kind, title, scenario, varied, findings, notes, tables, timeline, fingerprint, points,
            shard.index, shard.count, version);
  }
};

}  // namespace rehearse
