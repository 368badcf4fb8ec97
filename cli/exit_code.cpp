#include "cli/exit_code.hpp"

#include <iostream>

#include "sim/errors.hpp"

namespace rehearse {

ExitCode reporting_errors(const std::function<ExitCode()>& command) noexcept {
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
