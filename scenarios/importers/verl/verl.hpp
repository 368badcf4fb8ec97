#pragma once

#include <cstdint>
#include <string>

#include "scenarios/importers/draft.hpp"
#include "scenarios/importers/rl/omegaconf.hpp"

// A launch command and a log both become settings under verl's names, less `actor_rollout_ref.`. The
// top-level `rollout` of the asynchronous recipes is `generators`, and what a log observed is under `logged`.
namespace rehearse::verl {

bool is_command(const std::string& text);
SourceSettings read_command(const std::string& text, const std::string& file);

bool is_log(const std::string& text);
SourceSettings read_log(const std::string& text, const std::string& file);

void translate(Draft& draft);

// The parts of reading. `start` is the place of the script's first line.
omegaconf::Leaves read_overrides(const std::string& script, const Place& start, SourceSettings& source);
void put_leaves(omegaconf::Leaves leaves, SourceSettings& source);

// The parts of `translate`.
void translate_rollout(Draft& draft);
void translate_roles(Draft& draft, int gpus);
void list_unused(Draft& draft);

enum class V1Mode : std::uint8_t { sync, colocate_async, separate_async };

/// Reads `trainer.v1.trainer_mode`. Generation's own nodes become `generators`, as in the recipes.
V1Mode settle_v1_mode(SourceSettings& source);
void translate_v1_mode(Draft& draft, V1Mode mode);

/// The GPU whose peak verl divided by when it logged its MFU, for a trainer with so many.
std::optional<std::string> infer_gpu(Draft& draft, int gpus);

}  // namespace rehearse::verl
