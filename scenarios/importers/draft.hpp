#pragma once

#include <optional>
#include <string>
#include <vector>

#include "models/architecture/transformer.hpp"
#include "scenarios/importers/job_files.hpp"
#include "scenarios/importers/source_settings.hpp"

namespace rehearse {

/// A scenario being made from another program's settings. The user's `--set` wins over them, also in the
/// values that are derived from others.
class Draft {
 public:
  /// `work` is the block that says what runs: `training`, `rl` or `serving`.
  Draft(JobFiles job_files, std::string work, SourceSettings settings, std::vector<std::string> changes);

  /// Sets a dotted key. An error about it will point at the value's place.
  void put(const std::string& key, Node value);
  void put_count(const std::string& key, int value);

  /// What `--set` puts at a key; null if nothing. A number in place of a block is its `mean`.
  [[nodiscard]] const Node* given(const std::string& key) const;

  /// What a key that has been put or given finally holds; empty if it is absent. Those of `model` are looked
  /// up.
  [[nodiscard]] Node held(const std::string& key) const;
  [[nodiscard]] int count(const std::string& key, int fallback = 1) const;

  /// With the user's settings applied. Until it is `finished`, those that it cannot take yet are left out.
  [[nodiscard]] Node document(bool finished = false) const;

  /// One top-level block as it stands, with its names looked up.
  [[nodiscard]] Node expanded(const std::string& block) const;

  /// `key` is the one whose value the sentence is about, if there is one.
  void assume(std::string sentence, std::optional<std::string> key = std::nullopt) {
    source.assume(std::move(sentence), std::move(key));
  }

  JobFiles files;
  SourceSettings source;

  /// Where the file does not say how many GPUs there are: how often to double the fewest whole nodes that the
  /// layout needs. Without it, just the GPUs that it needs.
  std::optional<int> doublings;
  bool guessed_size = false;

 private:
  std::string work_;
  std::vector<std::string> changes_;
  Node document_;
  Node given_;
  mutable std::optional<Node> model_;  // Expanded.
};

}  // namespace rehearse
