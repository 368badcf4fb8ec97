#pragma once

#include <memory>

#include "scenarios/importers/shell/script.hpp"
#include "scenarios/importers/tables/table.hpp"

namespace rehearse {

/// A job's settings, and the table that says what they mean.
struct RecognisedJob {
  std::string kind;  ///< Such as `a config of axolotl`.
  std::shared_ptr<const FormatTable> table;
  SourceSettings source;
};

/// Tells the syntax by the text, and the stack by the signs of `formats/index.yaml`. Refuses a stack that is
/// not read by its name. Empty if no sign holds.
std::optional<RecognisedJob> recognise(const std::string& text, const shell::Invocation& invocation,
                                       JobFiles& files);

/// The stacks that are read.
std::vector<std::string> imported_stacks();

/// Under which name the settings of a file such as DeepSpeed's config belong; empty for any other file.
std::string companion_name(const JobFile& file);

}  // namespace rehearse
