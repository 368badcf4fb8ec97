#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/values/node.hpp"

namespace rehearse {

/// A guess behind a scenario, which every result repeats in its notes.
struct Assumption {
  std::string note;
  std::optional<std::string> key;    ///< The dotted key that was guessed, if there is one.
  std::optional<std::string> value;  ///< What it holds while the guess stands; empty if it is then absent.
};

/// The value of a scenario's key, on one line; empty if the key is absent.
std::optional<std::string> value_at(const Node& document, const std::string& key);

/// Those whose key the document has not set to something else.
std::vector<Assumption> standing(std::vector<Assumption> assumptions, const Node& document);

}  // namespace rehearse
