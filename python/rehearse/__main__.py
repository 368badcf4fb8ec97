"""The `rehearse` command, which a wheel brings inside this package."""

import os
import signal
import sys

from rehearse._server import PROGRAM


def main() -> None:
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(PROGRAM, ["rehearse", *sys.argv[1:]])


if __name__ == "__main__":
    main()
