#include <iostream>

#include "analysis/json.hpp"
#include "cli/commands.hpp"

namespace rehearse {

ExitCode import_command(const Arguments& arguments) {
  const Import imported = import_job(import_request(arguments, arguments.inputs));
  print_answer(
      arguments, [&] { return to_json(imported.document); }, [&] { return to_yaml(imported); });
  // The list of a log is long, so it comes first, and the remarks stay on the screen.
  std::cerr << list_of_others(imported, "") << remarks(imported, "");
  return ExitCode::done;
}

}  // namespace rehearse
