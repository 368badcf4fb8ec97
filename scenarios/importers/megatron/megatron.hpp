#pragma once

#include <string>
#include <string_view>

#include "scenarios/importers/draft.hpp"

// A launch command and a log both become settings under the names that the log uses.
namespace rehearse::megatron {

bool is_command(const std::string& text);
SourceSettings read_command(const std::string& text, const std::string& file);

bool is_log(const std::string& text);
SourceSettings read_log(const std::string& text, const std::string& file);

void translate(Draft& draft);

// The parts of `translate`.
void translate_model(Draft& draft);
void translate_pipeline(Draft& draft);
void translate_techniques(Draft& draft, int dp, bool transformer_engine);
void list_unused(SourceSettings& source);

// Megatron-DeepSpeed is a fork with flags and defaults of its own. `settle_fork` restates those that it can
// under Megatron's names, and `is_fork` holds after it.
void settle_fork(Draft& draft);
bool is_fork(const SourceSettings& source);
void add_fork_experts(Draft& draft, int layers);
void finish_fork(Draft& draft);

/// Puts `stage_layers` in `block`, and returns true, if either setting gives the layers of a pipeline's end.
/// The other stages share the rest.
bool put_uneven_ends(Draft& draft, const std::string& block, const std::string& of_first,
                     const std::string& of_last);

/// Writes out the repetitions in a pattern of layers, such as `[0]*3+[1]*58` or `Et|(tt|)*6,L`, and keeps
/// just the `letters`.
std::string expand_pattern(const Node& pattern, std::string_view letters);

}  // namespace rehearse::megatron
