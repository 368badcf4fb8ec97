#pragma once

#include "scenarios/importers/job_files.hpp"
#include "scenarios/importers/shell/unknown.hpp"
#include "scenarios/importers/source_settings.hpp"

namespace rehearse::shell {

/// A program that a script starts.
struct ShellCommand {
  Words words;
  Place place;
  std::map<std::string, int> lines;  ///< Where each of its flags and overrides was written.
  Leaves environment;                ///< As `environ.NAME`.
};

/// How the user starts a script.
struct Invocation {
  Words arguments;
  std::map<std::string, std::string> environment;
};

/// The programs that a script would start, found without running anything. What only a run would tell is
/// `unknown`. `source` gets the requests to a batch system, and remarks on what was left open.
std::vector<ShellCommand> read_script(const std::string& text, const Place& start,
                                      const Invocation& invocation, JobFiles& files, SourceSettings& source);

}  // namespace rehearse::shell
