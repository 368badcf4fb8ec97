#pragma once

#include <filesystem>
#include <optional>

#include "scenarios/importers/shell/expander.hpp"

// Finds the files that a script reads with `source`. The script is taken to start in its own folder, which is
// `.`.
namespace rehearse::shell {

/// The file at a path, if it lies in the script's folder or below. No other file is ever opened.
std::optional<std::filesystem::path> file_beside(const std::string& script, const std::string& path);

/// Where `path` leads from the current `folder`. `written` is the path before expansion.
std::string path_from(const std::string& folder, const std::string& path, const std::string& written);

/// For a path that is unknown or leads nowhere here: the file in the script's folder that has most of its
/// end.
std::optional<std::filesystem::path> namesake_beside(const std::string& script, const std::string& path);

/// Whether a file only sets up the shell, Python or modules, as `~/.bashrc` does.
bool sets_up_environment(const std::string& path);

/// The same for commands whose output is evaluated, such as `conda shell.bash hook`.
bool prints_environment(const std::string& commands);

/// The word that names the file which such commands as `grep -v '^#' .env | xargs` only pass on.
std::optional<std::string> file_printed_by(const std::string& commands, const Place& place);

/// What messages call a file, from the word that names it before expansion.
std::string label_of_file(std::string written);

/// Whether commands start like those that `path_printed_by` knows.
bool may_find_folder(std::string_view commands);

/// What a sequence of `cd`, `pwd`, `dirname`, `realpath` and `readlink` prints. Empty for any other.
std::optional<std::string> path_printed_by(const std::vector<Words>& commands);

}  // namespace rehearse::shell
