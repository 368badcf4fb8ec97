"""A line on standard error that shows how far a long call has come."""

import sys
import time
from collections.abc import Callable

Progress = bool | Callable[[int, int], object] | None
"""Whether to show it; or a function of the simulations done and of all that are known so far.

By default it is shown in a terminal and in a notebook.
"""

_QUIET_S = 1.0
_REDRAW_S = 0.25


class ProgressLine:
    def __init__(self, command: str, progress: Progress) -> None:
        self._command = command
        self._hook = progress if callable(progress) else None
        self._shown = progress is True or (
            progress is None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
        )
        self._began = time.monotonic()
        self._due = self._began + _QUIET_S
        self._count = ""
        self._width = 0

    def count(self, done: int, known: int, noun: str) -> None:
        self._count = f"{done:,} of {known:,} {noun}, "
        if self._hook:
            self._hook(done, known)

    def redraw(self, simulated_s: float | None) -> None:
        if not self._shown or (now := time.monotonic()) < self._due:
            return
        self._due = now + _REDRAW_S
        simulated = f"{simulated_s:,.0f} s simulated, " if simulated_s else ""
        line = f"{self._command}: {self._count or simulated}{now - self._began:.0f} s"
        self._write(line.ljust(self._width))

    def clear(self) -> None:
        if self._width:
            self._write(" " * self._width + "\r")

    def _write(self, line: str) -> None:
        self._width = len(line)
        print("\r" + line, end="", file=sys.stderr, flush=True)
