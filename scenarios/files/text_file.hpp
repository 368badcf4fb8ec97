#pragma once

#include <cstddef>
#include <filesystem>
#include <string>

#include "sim/node.hpp"

namespace rehearse {

inline constexpr std::size_t kMegabyte = 1'000'000;

/// A text file as UTF-8 with `\n` line ends. A byte-order mark may say that it is UTF-16.
/// `named_at` is where the user named the file, if that was in another file.
std::string read_text(const std::filesystem::path& path, std::size_t most_bytes, const Place& named_at = {});

/// The path that a value names, which is relative to the file that holds the value.
std::filesystem::path path_named_by(const Node& value);

}  // namespace rehearse
