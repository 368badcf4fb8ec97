#pragma once

#include "cli/exit_code.hpp"

namespace rehearse {

/// Parses the arguments and runs the command that they name.
ExitCode run_command_line(int argc, char** argv);

}  // namespace rehearse
