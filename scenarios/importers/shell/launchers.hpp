#pragma once

#include "scenarios/importers/shell/unknown.hpp"
#include "scenarios/importers/source_settings.hpp"

// What launchers and batch systems are asked for. Their settings are `launch.nodes`, `.per_node`, `.ranks`
// and
// `.config`, and `queue.nodes`, `.tasks`, `.tasks_per_node`, `.gpus`, `.gpus_per_node`, `.gpus_per_task` and
// `.gpu`.
namespace rehearse::shell {

bool is_flag(const std::string& word);

/// Whether this is one of those flags.
bool sizes_job(const std::string& word);

/// Splits `--flag=value`, `-N4`, and `--flag value` in one word, as an array that is used unquoted has it.
Words separated(const Words& words);

/// Reads the words before a program, and leaves their other flags among the others.
void read_launcher(const Words& words, const Place& place, SourceSettings& source);

/// The same for the lines of `#SBATCH`, `#PBS` and `#$` in a script that begins at `start`.
void read_directives(const std::string& text, Place start, SourceSettings& source);

/// What the batch system would set for the job.
std::map<std::string, Words> variables_of_queue(const SourceSettings& source);

/// PBS's file of nodes, with a line for each task. Empty if they are not known.
std::string file_of_nodes(const SourceSettings& source);

}  // namespace rehearse::shell
