#pragma once

#include <string>

#include "scenarios/importers/draft.hpp"

namespace rehearse::nemo_rl {

bool is_config(const std::string& text);

/// Follows `defaults`, and adds NeMo RL's usual value for each setting that `translate` needs and no file
/// gives.
SourceSettings read_config(const std::string& text, const std::string& file);

void translate(Draft& draft);

// The parts of `translate`.
void translate_generation(Draft& draft);
void translate_policy(Draft& draft);
void translate_single_controller(Draft& draft);
void list_unused(SourceSettings& source);

}  // namespace rehearse::nemo_rl
