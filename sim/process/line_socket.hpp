#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <string>

namespace rehearse {

/// A connected socket that carries lines of text. It closes with this object.
class LineSocket {
 public:
  explicit LineSocket(int descriptor);
  /// Throws `std::system_error` if nobody listens there.
  static LineSocket connected_to(const std::string& path);

  /// Does nothing if the other end has gone; the next `receive` tells.
  void send(std::string line) const;
  /// Empty if the other end has gone.
  std::optional<std::string> receive();

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream_;
};

}  // namespace rehearse
