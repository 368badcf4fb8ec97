#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "sim/node.hpp"

namespace rehearse {

/// Settings that affect speed or memory in a way that has no scenario key.
struct Unmodelled {
  std::string_view reason;
  std::string_view settings;  ///< `name=default` for each, between blanks; a bare name is off by default.
};

/// Whether one of the blank-separated glob patterns matches.
bool matches_any(const std::string& name, std::string_view patterns);

/// Another program's settings, by name. It remembers which were read, so that the rest can be listed.
class SourceSettings {
 public:
  struct Setting {
    Node value;         ///< Its `place.key` is the setting as the user spelled it.
    std::string doubt;  ///< What an unknown value depends on, such as `$TP`.
    bool bare = false;  ///< A flag that was written without a value.
    bool read = false;
  };

  /// A later setting replaces an earlier one.
  void put(const std::string& name, Setting setting) { settings_[name] = std::move(setting); }

  /// Lets the setting `from` stand for `to`, unless that is there too.
  void alias(const std::string& from, const std::string& to);

  [[nodiscard]] bool has(const std::string& name) const { return settings_.contains(name); }
  [[nodiscard]] bool has_block(const std::string& name) const;
  [[nodiscard]] Place place_of(const std::string& name) const;

  /// Null if it is absent or `None`. Refuses an unknown value, and offers `--set` for `key` if there is one.
  const Node* find(const std::string& name, std::string_view key = "");
  std::optional<int> count(const std::string& name, int least = 1);
  std::optional<double> number(const std::string& name);
  bool flag(const std::string& name, bool fallback = false);
  std::string text(const std::string& name, const std::string& fallback = "");

  /// The value's text if it is known, without reading it.
  [[nodiscard]] std::string peek(const std::string& name) const;

  /// Counts the settings that match as read, because they cannot change the step.
  void skip(std::string_view patterns);

  /// Counts those that are null or empty as read.
  void skip_unset();

  /// Lists a setting, if it is there, as one that could not be used.
  void leave_out(const std::string& name, std::string_view reason);

  /// Lists those that are unread and differ from their default.
  void leave_out(std::span<const Unmodelled> table);
  void leave_out_unread(std::string_view reason, std::string_view patterns = "*");

  bool has_defaults = false;  ///< A dump that holds every setting, not just those that the user chose.
  std::string main_file;      ///< If settings come from several files: the one that goes without saying.
  Notes unused;
  Notes assumed;

 private:
  std::map<std::string, Setting> settings_;
};

}  // namespace rehearse
