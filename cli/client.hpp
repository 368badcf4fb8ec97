#pragma once

#include <string>

#include "analysis/progress.hpp"
#include "cli/exit_code.hpp"

namespace rehearse {

// `rehearse serve`: a process that runs one command after another for a client, such as the Python package.
// docs/internals.md has the messages.

/// Serves the socket on standard input until that ends. Each command runs in a child of its own.
ExitCode serve_client(const std::function<ExitCode(std::vector<std::string>)>& run_words);

/// Whether this process runs a command for a client. The other two need that.
bool has_client();
void tell_client(const Progress& progress, const std::string& noun);
/// What the command would print without `--json`.
void give_client_text(std::string text);

}  // namespace rehearse
