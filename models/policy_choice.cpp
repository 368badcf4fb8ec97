#include "models/policy_choice.hpp"

#include <fmt/format.h>

#include "sim/values/quantity_text.hpp"

namespace rehearse {

void PolicyChoice::refuse(Seconds now, const std::string& reason) const {
  const std::string when = now > Seconds() ? readable(now) : "0 s";
  throw InputError(
      written ? written->value.place : Place(),
      fmt::format("the policy '{}' is refused at {} of simulated time: {}", label(), when, reason));
}

}  // namespace rehearse
