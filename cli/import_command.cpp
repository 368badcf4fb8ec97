#include <iostream>

#include "cli/commands.hpp"
#include "scenarios/importers/import.hpp"

namespace rehearse {

ExitCode import_command(const Arguments& arguments) {
  const Import imported = import_scenario(arguments.input, arguments.settings);
  std::cout << to_yaml(imported);
  std::cerr << remarks(imported, "");
  return ExitCode::done;
}

}  // namespace rehearse
