#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

// XXH64 as 16 hexadecimal digits, which is what `xxh64sum` prints. It finds accidents, not forgeries.
namespace rehearse {

inline constexpr std::size_t kChecksumDigits = 16;

std::string checksum_of_text(std::string_view text);

/// Of the first so many bytes, or of all. Empty if they cannot be read.
std::optional<std::string> checksum_of_file(
    const std::filesystem::path& path,
    std::uintmax_t most_bytes = std::numeric_limits<std::uintmax_t>::max());

}  // namespace rehearse
