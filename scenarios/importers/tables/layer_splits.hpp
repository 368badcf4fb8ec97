#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sim/values/node.hpp"

// How frameworks share layers between the parts of a pipeline.
namespace rehearse {

/// Writes out the repetitions in a pattern of layers, such as `[0]*3+[1]*58` or `Et|(tt|)*6,L`, and keeps
/// just the `letters`.
std::string expand_pattern(const Node& pattern, std::string_view letters);

/// Megatron's layout lists every part, with a `t` for each layer.
std::vector<int> parts_of_layout(const Node& layout);

/// The embedding counts as `first` layers and the head as `last`, and the first parts get what is left over.
std::vector<int> even_parts(int layers, int count, int first, int last);

/// The parts between the two ends share the layers that those leave.
std::vector<int> parts_with_ends(int layers, int count, std::optional<int> first, std::optional<int> last);

/// Each of `layers.4` and `layers.8` starts a part.
std::vector<int> parts_from(const Node& points, int layers);

}  // namespace rehearse
