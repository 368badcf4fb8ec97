#pragma once

#include "scenarios/importers/tables/values.hpp"

namespace rehearse {

/// A setting to change in the user's own job.
struct Edit {
  std::string text;  ///< As the job spells it: `--micro-batch-size 2`, `cutoff_len: 4096` or `remove
                     ///< --sequence-parallel`.
  Place place;       ///< Where it is now; empty if it has to be added.
  std::string name;
  std::string value;  ///< Empty to remove it.
};

/// Applies a format's rules to a draft, and lists the settings that they leave unused.
class Translation {
 public:
  /// The table must outlive this.
  Translation(const FormatTable& table, Draft blank);
  Translation(const Translation&) = delete;
  Translation& operator=(const Translation&) = delete;
  ~Translation() = default;

  /// What turns the job from one resolved scenario into another.
  [[nodiscard]] std::vector<Edit> edits(const Node& from, const Node& to);

  Draft draft;
  std::vector<std::string>
      searchable;  ///< The keys that the job's settings can change, as `tp` or `zero=0,1`.

 private:
  void apply(const Node& rule);
  bool applies(const Node& rule, const std::string& key);
  void apply_entry(const Node& entry, const std::string& key, const std::string& prefix);
  void declare(const Node& entry, const std::string& prefix);
  [[nodiscard]] std::string spelled(const std::string& name, const std::string& value, const Place& place);

  const FormatTable& table_;
  TableValues values_;
  std::vector<std::pair<std::string, std::string>> unmodelled_;  // Settings, and the reason.
  std::string harmless_;
  std::map<std::string, const Node*> written_;
};

}  // namespace rehearse
