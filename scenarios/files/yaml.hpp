#pragma once

#include <cstdint>
#include <filesystem>
#include <string>

#include "sim/values/node.hpp"

namespace rehearse {

/// What becomes of a key that a block has twice. PyYAML keeps the last.
enum class RepeatedKeys : std::uint8_t { refuse, keep_last };

/// Parses YAML or JSON. Refuses nesting or aliases beyond the limits.
Node parse_yaml(const std::string& text, const std::string& file,
                RepeatedKeys repeated = RepeatedKeys::refuse);

Node read_yaml(const std::filesystem::path& path, const Place& named_at = {});

/// Short blocks and lists of plain values go on one line.
std::string to_yaml(const Node& document);

/// All on one line, without a line break, as `--set` takes it.
std::string to_yaml_line(const Node& value);

}  // namespace rehearse
