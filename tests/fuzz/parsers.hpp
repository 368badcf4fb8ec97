#pragma once

#include <string>

namespace rehearse::test {

/// Gives all but the first byte to the parser that this byte, a hex digit, picks. Returns false if that
/// refuses it.
bool parses(const std::string& input);

}  // namespace rehearse::test
