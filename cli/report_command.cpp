#include <iostream>

#include "analysis/output/output_file.hpp"
#include "analysis/report/report.hpp"
#include "cli/commands.hpp"

namespace rehearse {

ExitCode report_command(const Arguments& arguments) {
  ResultReader file(arguments.input);
  OutputFile("--out", arguments.out.value(), kPageSeal, rules_of(arguments)).write(report_of(file));
  std::cerr << "Wrote " << *arguments.out << ".\n";
  return ExitCode::done;
}

}  // namespace rehearse
