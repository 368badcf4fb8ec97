#pragma once

#include <cstdint>
#include <string>
#include <vector>

// What a fit of the constants needs to know about a simulation.
namespace rehearse {

/// Profile entries from the most general to the most specific: `gpus.generic`, `gpus.hopper`, `gpus.h20`.
using Lineage = std::vector<std::string>;

/// How a prediction moves with a constant: d ln(prediction) / d ln(constant). For a sum of times, that is the
/// share of the time which the constant scales.
struct Sensitivity {
  Lineage lineage;
  std::string name;
  double elasticity = 0;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(lineage, name, elasticity);
  }
};

/// A predicted value and, if asked for, how it moves with the constants.
struct Estimate {
  double value = 0;
  std::vector<Sensitivity> sensitivities;

  template <class Archive>
  void serialize(Archive& archive) {
    archive(value, sensitivities);
  }
};

/// What estimates say besides their values.
enum class Detail : std::uint8_t {
  values,
  sensitivities,
  shared_sensitivities,  ///< For the built-in constants, which RL runs move more of.
};

}  // namespace rehearse
