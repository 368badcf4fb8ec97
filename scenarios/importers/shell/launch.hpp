#pragma once

#include <span>

#include "scenarios/importers/shell/script.hpp"
#include "scenarios/importers/source_settings.hpp"

// What an importer needs of a script beside its commands.
namespace rehearse::shell {

bool is_flag(const std::string& word);

/// Whether this is a launcher's flag for nodes, GPUs or ranks.
bool sizes_job(const std::string& word);

/// Splits `--flag=value`, `-N4`, and `--flag value` in one word, as an array that is used unquoted has it.
Words separated(const Words& words);

/// A flag without values is `True`.
SourceSettings::Setting setting_of(const std::string& flag, const Words& values, Place place);

/// Puts the flags that size the job as `launch.*` and `slurm.*`.
void read_launcher(const Words& words, const Place& place, SourceSettings& source);

/// Leaves the names of these words' flags among the others.
void skip_flags(const Words& words, SourceSettings& source);

/// Does both for the `#SBATCH` lines, and returns the variables that Slurm would set for them.
std::map<std::string, Words> read_directives(const std::string& text, const std::string& file,
                                             SourceSettings& source);

/// The first of one or more commands that start a job, with a remark if there are more.
const ShellCommand& first_launch(std::span<const ShellCommand> launches, SourceSettings& source);

/// Remarks on the variables that the script leaves open or exports, and on the files that were not found.
void note_gaps(const Script& script, const Place& start, SourceSettings& source);

/// The words of a script's commands, for when its flags are all in files that it sources. Empty if it is no
/// script.
std::string commands_from_sourced_files(const std::string& text, const std::string& file);

}  // namespace rehearse::shell
