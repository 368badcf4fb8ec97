#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "sim/values/node.hpp"

namespace rehearse {

/// A scenario made from another program's file. Its sentences are printable ASCII on one line each.
struct Import {
  std::string origin;  ///< The file, and what kind it is.
  Node document;
  Notes assumed;  ///< The document has them too, as its `assumptions`.
  Notes unused;   ///< Settings that may affect speed or memory, and have no part in the scenario.
  std::vector<std::string> others;  ///< The names of all other settings that have none.
};

/// Whether the text looks like a file that can be imported.
bool is_importable(const std::string& pasted);

/// Tells the kind of file by its content, applies these `KEY=VALUE` settings, and checks the scenario.
Import import_scenario(const std::filesystem::path& path, const std::vector<std::string>& settings);

/// The same for text that stands for the file.
Import import_text(const std::string& pasted, const std::filesystem::path& path,
                   const std::vector<std::string>& settings);

/// What was assumed and left out, under headings, with every line starting with `prefix`.
std::string remarks(const Import& imported, const std::string& prefix);

/// The `others` in the same form.
std::string list_of_others(const Import& imported, const std::string& prefix);

/// The scenario, between its remarks and its list of others as comments.
std::string to_yaml(const Import& imported);

}  // namespace rehearse
