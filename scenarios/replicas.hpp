#pragma once

#include "models/inference/replica_plan.hpp"
#include "sim/values/node.hpp"

// What RL and serving both do with blocks of replicas.
namespace rehearse {

/// By `EngineWork`.
inline constexpr auto kEngineWorkLabels = std::to_array<const char*>(
    {"weights and GEMMs", "reading the KV cache", "traffic between GPUs", "waiting for the host", "prefill"});

/// Refuses, at the block's `key`, an engine that is neither known nor in the profile.
void add_engine_of(const Serving& serving, const std::string& key, const Profile& profile,
                   Constants& constants);

/// Notes what is assumed about the replicas, and the keys that have no effect. Returns the notes on those.
KeyNotes note_replicas(std::span<const ReplicaPlan> plans, const Transformer& model, const Cluster& cluster,
                       const Constants& constants, const Node& document, Notes& notes);

/// Such as "4 replicas of tp 2, ep 8".
std::string describe_replicas(const ReplicaPlan& plan);

}  // namespace rehearse
