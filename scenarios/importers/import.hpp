#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "scenarios/importers/shell/script.hpp"
#include "scenarios/importers/tables/translation.hpp"

namespace rehearse {

/// What to import.
struct ImportRequest {
  /// The job's main file is the first that is not a description of nodes, or a config of DeepSpeed,
  /// accelerate or a model.
  std::vector<JobFile> files;
  std::vector<std::string> settings;  ///< `KEY=VALUE`.
  shell::Invocation invocation;       ///< For a config, its arguments are overrides.
};

/// What turns a job into another scenario, and the scenario of the job with these edits. They differ where a
/// setting changes more than one key.
struct EditedJob {
  std::vector<Edit> edits;
  Node document;
};

/// A scenario made from another program's file. Its sentences are printable ASCII on one line each.
struct Import {
  std::string origin;  ///< The file, and what kind it is.
  Node document;
  Notes assumed;  ///< The document has them too, as its `assumptions`.
  Notes unused;   ///< Settings that may affect speed or memory, and have no part in the scenario.
  std::vector<std::string> others;  ///< The names of all other settings that have none.
  std::vector<std::string>
      searchable;  ///< The keys that the job's settings can change, as `tp` or `zero=0,1`.
  std::function<EditedJob(const Node& scenario)> edited_to;
};

/// Whether the text is one of our own, and needs no import. It may still have mistakes.
bool is_scenario(const std::string& text);

/// Whether it is the main file of a job that can be imported.
bool is_job(const JobFile& file);

/// Tells the kinds of the files by their content, and checks the scenario. Files that only describe nodes
/// give just a `cluster`. Empty if the main file is of no known stack.
std::optional<Import> try_import(ImportRequest request);

/// Refuses such a file.
Import import_job(const ImportRequest& request);

/// What was assumed and left out, under headings, with every line starting with `prefix`.
std::string remarks(const Import& imported, const std::string& prefix);

/// The `others` in the same form.
std::string list_of_others(const Import& imported, const std::string& prefix);

/// The scenario, with the settings that were not used as comments.
std::string to_yaml(const Import& imported);

}  // namespace rehearse
