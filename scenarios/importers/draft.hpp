#pragma once

#include <optional>
#include <string>
#include <vector>

#include "scenarios/importers/source_settings.hpp"

namespace rehearse {

/// A scenario being made from another program's settings. The user's `--set` wins over them, also in the
/// values that are derived from others.
class Draft {
 public:
  Draft(std::string file, SourceSettings settings, std::vector<std::string> changes);

  /// Sets a dotted key. An error about it will point at the setting `from`.
  void put(const std::string& key, Node value, const std::string& from = "");
  void put_text(const std::string& key, const std::string& value, const std::string& from = "");
  void put_count(const std::string& key, int value, const std::string& from = "");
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

  /// With the user's settings applied. Until it is `finished`, those that it cannot take yet are left out.
  [[nodiscard]] Node document(bool finished = false) const;

  /// The layers of the model, once it has been put or given.
  [[nodiscard]] int layers() const;

  [[noreturn]] void refuse_missing(const std::string& what, const std::string& key) const;
  void assume(std::string sentence) { source.assumed.push_back(std::move(sentence)); }

  SourceSettings source;

  /// Where the file does not say how many GPUs there are: how often to double the fewest whole nodes that the
  /// layout needs. Without it, just the GPUs that it needs.
  std::optional<int> doublings;
  bool guessed_size = false;

 private:
  std::string file_;
  std::vector<std::string> changes_;
  Node document_;
  Node given_;
};

}  // namespace rehearse
