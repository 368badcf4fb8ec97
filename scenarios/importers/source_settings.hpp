#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>

#include "scenarios/assumptions.hpp"
#include "scenarios/files/patterns.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// Settings that affect speed or memory in a way that has no scenario key.
struct Unmodelled {
  std::string_view reason;
  std::string_view settings;  ///< `name=default` for each, between blanks; a bare name is off by default.
};

/// The setting that holds the catalogue's name for the GPU that a script asks its scheduler for.
inline constexpr const char* kGpuOfScheduler = "slurm.gpu";

/// The last name of a path or a URL. Folders, credentials and queries may be secret, so they are left off.
std::string last_name_in(std::string_view path);

/// Another program's settings, by name. It remembers which were read, so that all the rest are listed. Any
/// value may be a secret, so a value leaves this class only by being read, and the lists have just names.
class SourceSettings {
 public:
  struct Setting {
    Node value;                ///< Its `place.key` is the setting as the user spelled it.
    std::string doubt;         ///< What an unknown value depends on, such as `$TP`. It never quotes a value.
    bool bare = false;         ///< A flag that was written without a value.
    bool stray_words = false;  ///< It takes one value, and more words follow.
    bool read = false;
    bool skipped = false;
    std::string key;  ///< With which `--set` can stand in for an unknown value.
  };

  /// A later setting replaces an earlier one.
  void put(const std::string& name, Setting setting) { settings_[name] = std::move(setting); }

  /// Lets the setting `from` stand for `to`, unless that is there too.
  void alias(const std::string& from, const std::string& to);

  [[nodiscard]] bool has(const std::string& name) const { return settings_.contains(name); }
  [[nodiscard]] bool has_block(const std::string& name) const;
  [[nodiscard]] bool in_doubt(const std::string& name) const {
    return has(name) && !settings_.at(name).doubt.empty();
  }
  [[nodiscard]] Place place_of(const std::string& name) const;

  /// Null if it is absent or `None`. Refuses an unknown value, and offers `--set` for `key` if there is one.
  const Node* find(const std::string& name, std::string_view key = "");
  std::optional<int> count(const std::string& name, int least = 1);
  std::optional<double> number(const std::string& name);
  bool flag(const std::string& name, bool fallback = false);
  std::string text(const std::string& name, const std::string& fallback = "");

  /// The value's text if it is known, without reading it.
  [[nodiscard]] std::string peek(const std::string& name) const;

  /// Names the key that can stand in for a setting, for when its value is refused as unknown.
  void offer_key(const std::string& name, std::string key) { settings_.at(name).key = std::move(key); }

  /// Makes a setting absent, and leaves its name among the `others`.
  void drop(const std::string& name);

  /// Leaves the settings that match among the `others`, because they cannot change the step.
  void skip(std::string_view patterns);

  /// The same for those that are null or empty.
  void skip_unset();

  /// Lists a setting, if it is there, as one that could not be used.
  void leave_out(const std::string& name, std::string_view reason);

  /// Lists those that are unread and differ from their default.
  void leave_out(std::span<const Unmodelled> table);
  void leave_out_unread(std::string_view reason, std::string_view patterns = "*");

  /// Lists something that is no setting, such as a variable of the environment.
  void leave_out_part(const std::string& name, const Place& place, std::string_view reason);

  /// Adds such a name to the `others`.
  void skip_part(const std::string& name);

  /// The sorted names of all that was neither read nor left out.
  [[nodiscard]] std::vector<std::string> others() const;

  /// The note stands until the scenario's `key`, if there is one, is changed.
  void assume(std::string note, std::optional<std::string> key = std::nullopt) {
    assumed.push_back({std::move(note), std::move(key)});
  }

  bool has_defaults = false;  ///< A dump that holds every setting, not just those that the user chose.
  std::string main_file;      ///< If settings come from several files: the one that goes without saying.
  Notes unused;
  std::vector<std::string> unused_names;
  std::vector<Assumption> assumed;

 private:
  std::map<std::string, Setting> settings_;
  std::set<std::string> skipped_parts_;
};

}  // namespace rehearse
