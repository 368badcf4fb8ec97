#pragma once

#include <sys/types.h>

#include <cerrno>
#include <cstddef>

namespace rehearse {

/// Repeats a partial read or write, `move(offset, count)`, until all `size` bytes have moved.
template <class Move>
bool move_all(std::size_t size, const Move& move) {
  for (std::size_t moved = 0; moved < size;) {
    const ssize_t count = move(moved, size - moved);
    if (count == 0 || (count < 0 && errno != EINTR)) return false;
    if (count > 0) moved += static_cast<std::size_t>(count);
  }
  return true;
}

}  // namespace rehearse
