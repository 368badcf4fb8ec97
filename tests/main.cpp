#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdlib>

#include "tests/support/files.hpp"

int main(int argc, char** argv) {
  constexpr int kSkipped = 77;
  setenv("RC_PARAMS", "seed=1 max_success=60", /*replace=*/0);  // Properties meet the same cases every time.
  unsetenv("REHEARSE_CATALOGUE");
  const int status = doctest::Context(argc, argv).run();
  return status == 0 && rehearse::test::something_was_skipped() ? kSkipped : status;
}
