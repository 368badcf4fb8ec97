#include "cli/arguments.hpp"
#include "cli/exit_code.hpp"

int main(int argc, char** argv) {
  return static_cast<int>(rehearse::reporting_errors([=] { return rehearse::run_command_line(argc, argv); }));
}
