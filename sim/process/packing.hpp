#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/array.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/set.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/utility.hpp>
#include <cereal/types/variant.hpp>
#include <cereal/types/vector.hpp>

#include <sstream>
#include <string>

// Carries values between processes of one build. Never write these bytes to a file: they have no version.
namespace rehearse {

template <class T>
std::string pack(const T& value) {
  std::ostringstream bytes;
  cereal::BinaryOutputArchive{bytes}(value);
  return std::move(bytes).str();
}

template <class T>
T unpack(const std::string& packed) {
  std::istringstream bytes(packed);
  T value{};
  cereal::BinaryInputArchive{bytes}(value);
  return value;
}

}  // namespace rehearse
