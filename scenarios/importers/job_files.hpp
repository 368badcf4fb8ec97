#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rehearse {

/// What a script takes its own folder to be. The real path might have blanks, at which a shell would split
/// it.
inline constexpr std::string_view kOwnFolder = "/job-folder";

struct JobFile {
  std::string name;
  std::string text;
  bool stands_in = false;  ///< It only has the name of the file that was asked for.
};

/// Finds the files that a job's main file names. Its project is the nearest folder around it with a `.git`,
/// a `pyproject.toml` or a `setup.py`, and else its own.
class JobFiles {
 public:
  explicit JobFiles(std::string main);

  /// Within the project, from the main file's folder or one above it. Folders count too.
  [[nodiscard]] std::optional<std::filesystem::path> locate(const std::string& path) const;

  /// One that the script wrote; one that was given, by its name; the one at that path; or for a path that
  /// leads nowhere, the one that has most of its end. Only `anywhere` reads outside the project.
  std::optional<JobFile> open(const std::string& path, bool anywhere = false);

  /// The path under which a script knows a file that was opened.
  [[nodiscard]] std::string own_name(const std::string& file) const;

  std::string main;
  std::map<std::string, JobFile> written;  ///< By `name_of_file`.
  std::vector<JobFile> given;              ///< On our command line. `open` takes each out.

 private:
  std::vector<std::filesystem::path> folders_;  // From the main file's up to the project's.
};

/// All after the last slash.
std::string name_of_file(const std::string& path);

}  // namespace rehearse
