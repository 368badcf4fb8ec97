#pragma once

#include <string>

#include "scenarios/importers/draft.hpp"

namespace rehearse::torchtitan {

bool is_config(const std::string& text);

/// Refuses a config in Python, and a command that names a config, with what to import instead.
void refuse_other_forms(const std::string& text, const std::string& file);

/// Settings are named `table.key`; a list becomes its items between blanks.
SourceSettings read_config(const std::string& text, const std::string& file);

void translate(Draft& draft);

// The parts of `translate`.
void translate_model(Draft& draft);
void translate_pipeline(Draft& draft);

}  // namespace rehearse::torchtitan
