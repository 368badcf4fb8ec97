#include "cli/exit_code.hpp"

#include <unistd.h>

#include <iostream>
#include <optional>

#include "cli/printable.hpp"
#include "sim/values/errors.hpp"

namespace rehearse {

ExitCode reporting_errors(const std::function<ExitCode()>& command) noexcept {
  const PrintableFilter messages(std::cerr);
  std::optional<PrintableFilter> results;  // Data for a file or a pipe keep their bytes.
  if (isatty(STDOUT_FILENO) != 0) results.emplace(std::cout);
  try {
    const ExitCode code = command();
    if (!std::cout.flush()) throw InputError({}, "cannot write to standard output; is the disk full?");
    return code;
  } catch (const InputError& error) {
    std::cerr << "error: " << error.what() << '\n';
    return ExitCode::bad_input;
  } catch (const std::exception& error) {
    std::cerr << "internal error: " << error.what() << '\n';
    return ExitCode::internal_error;
  }
}

}  // namespace rehearse
