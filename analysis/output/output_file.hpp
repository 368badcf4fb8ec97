#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/output/seal.hpp"

namespace rehearse {

/// What one command may write over.
struct OutputRules {
  std::vector<std::filesystem::path> in_use;  ///< Its inputs and its other outputs, which it never may.
  bool overwrite = false;                     ///< Whether it may replace a file that it did not write.
};

/// A file that is written whole or not at all. One that it replaces keeps its permissions.
class OutputFile {
 public:
  /// Refuses now, before any work is done, a path that cannot be written or that `rules` protect. `option` is
  /// the command-line option that named it.
  OutputFile(std::string option, const std::filesystem::path& path, const Seal& seal,
             const OutputRules& rules);

  /// An earlier file stays as it was unless all of `content` reaches the disk.
  void write(std::string_view content) const;

  /// The same for a library that writes to a path, and returns false with `errno` set if it cannot.
  void write_with(const std::function<bool(const std::filesystem::path& draft)>& writer) const;

  /// Leaves an empty file in place of an earlier one.
  void clear() const;

  /// For inputs that only the work brings to light.
  void check_not_among(const std::vector<std::filesystem::path>& in_use) const;

  /// Those that killed processes left. Only the one writer of the file may call it.
  void remove_abandoned_drafts() const;

  [[nodiscard]] const std::filesystem::path& path() const { return target_; }
  [[nodiscard]] bool overwrites() const { return overwrite_; }

 private:
  [[noreturn]] void fail(const std::string& reason) const;
  [[nodiscard]] std::string draft_prefix() const;
  [[nodiscard]] int open_draft(std::string& path) const;
  void check_own() const;

  std::string option_;
  std::filesystem::path named_;
  std::filesystem::path target_;
  Seal seal_;
  bool overwrite_;
  bool is_stream_ = false;  // A pipe or a device, which cannot be replaced.
};

/// The file that an option names, if it is given. Its path joins those in use.
std::optional<OutputFile> claim_output(const std::string& option, const std::optional<std::string>& path,
                                       const Seal& seal, OutputRules& rules);

/// Whether this is a regular file that is not empty, and so one that could be lost.
bool has_content(const std::filesystem::path& path);

/// Whether two paths lead to one file, or would if it were there.
bool is_same_file(const std::filesystem::path& one, const std::filesystem::path& other);

/// Gives an open file the owner, the mode and the access list of `model`, if that is there.
void copy_permissions(const std::filesystem::path& model, int descriptor);

}  // namespace rehearse
