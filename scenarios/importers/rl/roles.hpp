#pragma once

#include <optional>
#include <string>

#include "scenarios/importers/hardware.hpp"

// The parts of a role that RL frameworks set in the same way. `role` is its key, such as `rl.train`.
namespace rehearse::rl_import {

/// The GPUs that a file asks for. With none for `rollout`, generation takes turns with training.
struct RoleSizes {
  std::optional<int> train;  ///< Empty if only `--set` says.
  int rollout = 0;
  int reward_model = 0;
  std::optional<int> per_node;
  std::optional<std::string> gpu;
};

/// Completes the cluster and shares it out, in the file's proportions. Returns the trainer's GPUs.
int place_roles(Draft& draft, const RoleSizes& sizes);

/// The size of a pass, in sequences or in tokens for each GPU.
struct PassSize {
  int size = 1;
  bool by_tokens = false;
  std::string from;
};

/// Returns whether passes are a number of sequences, which may be padded.
bool put_pass(Draft& draft, const std::string& role, const PassSize& pass);
void put_forward_pass(Draft& draft, const std::string& role, const PassSize& forward,
                      const PassSize& with_backward);

/// Megatron's degrees, whose names follow `prefix`. Absent ones are 1, unless the role `follows_trainer`.
void put_megatron_degrees(Draft& draft, const std::string& role, const std::string& prefix,
                          bool follows_trainer = false);

/// The trainer's uneven pipeline stages and its recomputation, by the names of Megatron's model config.
void put_megatron_stages(Draft& draft, const std::string& prefix);
void put_megatron_recompute(Draft& draft, const std::string& role, const std::string& prefix,
                            bool full_by_default);

/// Copies a PyTorch or vLLM type such as `bfloat16`. A type that the key lacks is listed.
void put_precision(Draft& draft, const std::string& key, const std::string& name);

/// An engine's fraction of memory. TensorRT-LLM's is of what is free after its weights, and the others' of
/// all.
void put_memory_share(Draft& draft, const std::string& name, double fallback);

/// Without the setting, a flag keeps the scenario's default.
void copy_flag(Draft& draft, const std::string& key, const std::string& name);
void copy_number(Draft& draft, const std::string& key, const std::string& name, double fallback);

}  // namespace rehearse::rl_import
