#include "analysis/output/seal.hpp"

#include <sys/xattr.h>

#include <fstream>

#include "analysis/output/checksum.hpp"

namespace rehearse {
namespace {

SealState state_of_attribute(const std::filesystem::path& path, const char* attribute) {
  std::string checksum(kChecksumDigits, '\0');
  if (getxattr(path.c_str(), attribute, checksum.data(), checksum.size()) < 0) return SealState::absent;
  return checksum == checksum_of_file(path) ? SealState::intact : SealState::broken;
}

SealState state_of_ending(const std::filesystem::path& path, const Seal& seal) {
  std::string ending(seal.before.size() + kChecksumDigits + seal.after.size(), '\0');
  std::ifstream file(path, std::ios::binary);
  const std::streamoff start = file.seekg(-std::ssize(ending), std::ios::end).tellg();
  if (!file.read(ending.data(), std::ssize(ending)) || !ending.starts_with(seal.before) ||
      !ending.ends_with(seal.after))
    return SealState::absent;
  const bool matches = ending.substr(seal.before.size(), kChecksumDigits) == checksum_of_file(path, start);
  return matches ? SealState::intact : SealState::broken;
}

}  // namespace

bool add_seal(const std::filesystem::path& path, const Seal& seal) {
  if (seal.attribute == nullptr && seal.before.empty()) return true;
  const std::optional<std::string> checksum = checksum_of_file(path);
  if (!checksum) return false;
  if (seal.attribute != nullptr) {
    // Where a file system has no such attributes, the file passes for the user's, which is safe.
    setxattr(path.c_str(), seal.attribute, checksum->data(), checksum->size(), 0);
    return true;
  }
  std::ofstream file(path, std::ios::binary | std::ios::app);
  return (file << seal.before << *checksum << seal.after << std::flush).good();
}

SealState seal_state(const std::filesystem::path& path, const Seal& seal) {
  if (seal.attribute != nullptr) return state_of_attribute(path, seal.attribute);
  return seal.before.empty() ? SealState::absent : state_of_ending(path, seal);
}

}  // namespace rehearse
