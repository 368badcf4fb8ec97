#pragma once

#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "models/architecture/transformer.hpp"
#include "scenarios/importers/source_settings.hpp"

namespace rehearse {

/// A scenario being made from another program's settings. The user's `--set` wins over them, also in the
/// values that are derived from others.
class Draft {
 public:
  /// `work` is the block that says what runs: `training`, `rl` or `serving`.
  Draft(std::string file, std::string work, SourceSettings settings, std::vector<std::string> changes);

  /// Sets a dotted key. An error about it will point at the setting `from`.
  void put(const std::string& key, Node value, const std::string& from = "");
  void put_text(const std::string& key, const std::string& value, const std::string& from = "");
  void put_count(const std::string& key, int value, const std::string& from = "");
  void put_number(const std::string& key, double value, const std::string& from = "");
  void put_flag(const std::string& key, bool value, const std::string& from = "");
  void put_counts(const std::string& key, const std::vector<int>& values, const std::string& from = "");

  /// Copies a whole number from the setting `name` to `key`, and returns what the key will finally hold.
  std::optional<int> copy(const std::string& key, const std::string& name, int least = 1);
  int copy_or(const std::string& key, const std::string& name, int fallback);
  int copy_required(const std::string& key, const std::string& name);

  /// What `--set` puts at a key; null if nothing.
  [[nodiscard]] const Node* given(const std::string& key) const;

  /// What a key that has been put or given finally holds.
  [[nodiscard]] int count(const std::string& key, int fallback = 1) const;
  [[nodiscard]] double number(const std::string& key, double fallback) const;
  [[nodiscard]] std::string text(const std::string& key) const;

  /// With the user's settings applied. Until it is `finished`, those that it cannot take yet are left out.
  [[nodiscard]] Node document(bool finished = false) const;

  /// One top-level block as it stands, with its names looked up.
  [[nodiscard]] Node expanded(const std::string& block) const;

  /// Once the model has been put or given.
  [[nodiscard]] Transformer model() const;
  [[nodiscard]] int layers() const { return model().layers; }

  [[noreturn]] void refuse_missing(const std::string& what, const std::string& key) const;

  /// `key` is the one whose value the sentence is about, if there is one.
  void assume(std::string sentence, std::optional<std::string> key = std::nullopt);

  /// Pairs of a setting and the key that it decides. If the setting is unknown, the key can stand in for it.
  void offer_keys(std::span<const std::pair<const char*, const char*>> keys);

  SourceSettings source;

  /// Where the file does not say how many GPUs there are: how often to double the fewest whole nodes that the
  /// layout needs. Without it, just the GPUs that it needs.
  std::optional<int> doublings;
  bool guessed_size = false;

 private:
  [[nodiscard]] const Node* held(const std::string& key) const;

  std::string file_;
  std::string work_;
  std::vector<std::string> changes_;
  Node document_;
  Node given_;
};

}  // namespace rehearse
