#pragma once

#include <doctest/doctest.h>

#include <functional>
#include <ostream>
#include <string>
#include <type_traits>

#include "sim/process/isolated.hpp"
#include "sim/values/errors.hpp"

namespace rehearse::test {

/// Equal within a relative tolerance.
inline doctest::Approx near(double value, double tolerance = 1e-6) {
  return doctest::Approx(value).epsilon(tolerance).scale(1e-12);
}

/// The message of the `InputError` that `work` throws.
inline std::string refusal(const std::function<void()>& work) {
  try {
    work();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

/// `CHECK(text == Containing{"part"})` prints both sides when it fails.
struct Containing {
  std::string part;

  friend bool operator==(const std::string& text, const Containing& wanted) {
    return text.find(wanted.part) != std::string::npos;
  }
  friend std::ostream& operator<<(std::ostream& out, const Containing& wanted) {
    return out << "*" << wanted.part << "*";
  }
};

}  // namespace rehearse::test
