#include "sim/process/line_socket.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <system_error>

#include "sim/process/partial_io.hpp"

namespace rehearse {

LineSocket::LineSocket(int descriptor) : stream_(fdopen(descriptor, "r"), std::fclose) {
  if (!stream_) throw std::system_error(errno, std::generic_category(), "cannot open a socket");
}

LineSocket LineSocket::connected_to(const std::string& path) {
  LineSocket socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(std::data(address.sun_path), sizeof address.sun_path - 1);
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast): as the C interface wants.
  if (connect(fileno(socket.stream_.get()), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot connect to " + path);
  return socket;
}

void LineSocket::send(std::string line) const {
  line += '\n';
  move_all(line.size(), [&](std::size_t offset, std::size_t count) {
    return ::send(fileno(stream_.get()), line.data() + offset, count, MSG_NOSIGNAL);
  });
}

std::optional<std::string> LineSocket::receive() {
  char* text = nullptr;
  std::size_t room = 0;
  const ssize_t size = getline(&text, &room, stream_.get());
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return size > 0 ? std::optional(std::string(text, size - 1)) : std::nullopt;
}

}  // namespace rehearse
