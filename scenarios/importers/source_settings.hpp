#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "scenarios/assumptions.hpp"
#include "scenarios/files/patterns.hpp"
#include "sim/values/node.hpp"

namespace rehearse {

/// The last name of a path or a URL. Folders, credentials and queries may be secret, so they are left off.
std::string last_name_in(std::string_view path);

struct Setting {
  Node value;            ///< Empty for `None`. Its `place.key` is the setting as the user spelled it.
  std::string doubt;     ///< What an unknown value depends on, such as `$TP`. It never quotes a value.
  bool bare = false;     ///< A flag that was written without a value.
  bool several = false;  ///< A flag with several words after it.
  bool read = false;
  bool skipped = false;  ///< It is known not to matter.
};

/// A setting with this text, which may be a spelling of `None` or have a shell's unknown parts.
Setting setting_of(std::string text, Place place);

/// By dotted names, with `_` for `-`.
using Leaves = std::map<std::string, Setting>;

/// Removes a setting, and all below it.
void erase_branch(const std::string& name, Leaves& leaves);

/// Another program's settings. It remembers which were read, so that all the rest are listed. Any value may
/// be a secret, so the lists have just names.
class SourceSettings {
 public:
  /// The value's text if it is known, without reading it.
  [[nodiscard]] std::string peek(const std::string& name) const;

  /// Whether a setting that matches has a value, or with `or_none` is there at all.
  [[nodiscard]] bool has(std::string_view patterns, bool or_none = false) const;

  /// Renames a setting, or with `a.*` and `b.*` all that start so. One that has a value under the new name
  /// stays.
  void rename(const std::string& from, const std::string& to);

  /// Adds what the reader has found out about the job, such as `launch.program`. It is never listed.
  void observe(const std::string& name, std::string text, Place place = {});

  /// Leaves the settings that match among the `others`, because they cannot change the step.
  void skip(std::string_view patterns);

  /// Lists a setting, if it is there, as one that could not be used.
  void leave_out(const std::string& name, std::string_view reason);

  /// Lists those of the `name=default` that are unread and differ from it. A bare name is off by default.
  void leave_out_changed(std::string_view entries, std::string_view reason);
  void leave_out_unread(std::string_view reason);

  /// Lists something that is no setting, such as a file.
  void leave_out_part(const std::string& name, const Place& place, std::string_view reason);

  /// Adds such a name to the `others`.
  void skip_part(const std::string& name);

  /// The sorted names of all that was neither read nor left out.
  [[nodiscard]] std::vector<std::string> others() const;

  /// The note stands until the scenario's `key`, if there is one, is changed.
  void assume(std::string note, std::optional<std::string> key = std::nullopt);

  Leaves leaves;
  std::string main_file;  ///< If settings come from several files: the one that goes without saying.
  Notes unused;
  std::vector<std::string> unused_names;
  std::vector<Assumption> assumed;

 private:
  std::set<std::string> skipped_parts_;
};

}  // namespace rehearse
