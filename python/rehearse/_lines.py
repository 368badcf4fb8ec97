"""Lines of bytes over a socket."""

import socket


class Lines:
    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(True)  # Whatever default timeout this process has set.
        self._connection = connection
        self._buffer = bytearray()

    def fileno(self) -> int:
        return self._connection.fileno()

    def send(self, line: bytes) -> None:
        self._connection.sendall(line + b"\n")

    def receive(self) -> bytes:
        """The next line. It is empty if the other end has gone."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            try:
                chunk = self._connection.recv(1 << 16)
            except ConnectionResetError:
                chunk = b""
            if not chunk:
                return b""
            self._buffer += chunk
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return line

    def has_line(self) -> bool:
        """Whether one has been read ahead, which `poll` would not report."""
        return b"\n" in self._buffer

    def close(self) -> None:
        self._connection.close()
