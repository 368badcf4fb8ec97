#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "scenarios/catalogue.hpp"
#include "scenarios/files/data_table.hpp"
#include "scenarios/importers/run_fields.hpp"

namespace rehearse {

/// What a memory figure counts: tensors, the allocator's pool, or all that the driver sees.
enum class MemoryReading : std::uint8_t { allocated, reserved, device, unknown };

inline const auto& names_of(MemoryReading /*unused*/) {
  static constexpr auto kNames =
      std::to_array<std::string_view>({"allocated", "reserved", "device", "unknown"});
  return kNames;
}

/// The times of an RL step that logs and tables give, by their columns.
enum class Stage : std::uint8_t { generation, old_log_probs, reference, critic, update, weight_sync };

inline constexpr auto kStageColumns =
    std::to_array<const char*>({"gen_s", "old_logprob_s", "ref_s", "critic_s", "update_s", "sync_s"});

struct Measurement {
  std::optional<Seconds> step;
  std::map<Stage, Seconds> stages;
  std::map<Stage, double> scatter;  ///< Relative, of the stages, where a log shows it.
  std::optional<Bytes> memory;
  MemoryReading reading = MemoryReading::allocated;
  std::optional<bool> out_of_memory;
  std::map<std::string, double> serving;  ///< By the names of a serving result.

  [[nodiscard]] bool any() const {
    return step || !stages.empty() || memory || out_of_memory || !serving.empty();
  }
};

/// A row of a run table, or some steps of a log.
struct Run {
  Node document;
  std::optional<std::string> error;  ///< Why the row has no scenario.
  Notes notes;
  Measurement measured;
  std::map<std::string, std::string> cells;  ///< By column, as plain text.
  bool has_lengths = false;                  ///< An RL run's are not guessed.

  [[nodiscard]] std::string cell(const std::string& column) const;
  [[nodiscard]] RunKind kind() const {
    if (document.find("serving") != nullptr) return RunKind::serving;
    return document.find("rl") != nullptr ? RunKind::rl : RunKind::training;
  }
  [[nodiscard]] bool is_rl() const { return kind() == RunKind::rl; }
  [[nodiscard]] std::string source() const { return cells.contains("source") ? cell("source") : "all"; }
  /// Several sources may have measured on one cluster.
  [[nodiscard]] std::string site() const { return cells.contains("site") ? cell("site") : source(); }
  /// The cell by which runs are told apart, which for `site` need not be given.
  [[nodiscard]] std::string label(const std::string& column) const {
    return column == "site" ? site() : cell(column);
  }

  /// Tier C marks a run of which a setting that matters is unknown.
  [[nodiscard]] bool is_sound() const { return cell("tier") != "C"; }
};

/// A run for every row. A bad row gets an error, and does not stop the others.
std::vector<Run> read_runs(const DataTable& table, const Catalogue& catalogue);

}  // namespace rehearse
