#pragma once

#include <string>

namespace rehearse {

// The process that holds a client's Python callables. It gives each connection a copy of them in their first
// state, so a simulation has one connection, which the processes that it waits for inherit.

/// Call it before forking workers.
void use_policy_host(std::string socket_path);
bool has_policy_host();

/// Unless this thread is connected.
void connect_to_policy_host();
/// For a forked child that is a simulation of its own.
void reconnect_to_policy_host();

std::string ask_policy_host(std::string line);

}  // namespace rehearse
