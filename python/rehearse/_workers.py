"""Runs the policies of a batch in processes of their own, so that no simulation sees another's state.

`python -m rehearse._workers` unpickles the policies once, and forks for each simulation that connects. It
has one thread, so that is safe whatever the user's process does.
"""

import base64
import contextlib
import io
import json
import os
import pickle
import select
import signal
import socket
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rehearse._dialogue import Dialogue, SimulationEndedError
from rehearse._lines import Lines
from rehearse._server import Child
from rehearse.errors import InputError, SimulationError

_PACKAGE = Path(__file__).parent


class PolicyTraceback(Exception):  # noqa: N818 - it is shown, and never raised.
    """Where an exception came from in a worker. It is the `__cause__` of that exception."""


def _pack(value: object) -> bytes:
    import cloudpickle

    return base64.b64encode(cloudpickle.dumps(value))


def _unpack(line: bytes) -> Any:
    return pickle.loads(base64.b64decode(line))


class Workers(Child):
    """The user's side. What workers print or raise comes back over `reports`, a datagram for each."""

    def __init__(self, policies: Mapping[int, object], listener: socket.socket) -> None:
        try:
            packed = _pack(policies)
        except (TypeError, pickle.PicklingError) as error:
            raise InputError(
                "each simulation of a batch gets a copy of a policy, and this one cannot be copied: "
                f"{error}. Let its start method make that object, or call run for one simulation at a time"
            ) from error
        self.reports, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            inherited = [listener.fileno(), theirs.fileno()]
            # Modules that the policies come from are found as they are here.
            start = f"import sys; sys.path[:] = {[*sys.path, str(_PACKAGE.parent)]!r}; "
            super().__init__(
                [sys.executable, "-c", f"{start}import {__name__} as w; w.main(*{inherited})"], inherited
            )
        self.lines.send(packed)

    def hear(self) -> None:
        """Prints what a policy has printed, or raises what it has raised."""
        report = self.reports.recv(_LONGEST_REPORT)
        if not report:
            raise SimulationError("the process that holds the policies has ended")
        kind, *content = json.loads(report)
        if kind == "raised":
            raise _exception_from(*content)
        print(content[0], end="", file=sys.stdout if kind == "out" else sys.stderr)

    def stop(self) -> None:
        super().stop()
        self.reports.close()


_LONGEST_REPORT = 1 << 17


def _exception_from(packed: str, summary: str, frames: list[tuple[str, int, str]]) -> BaseException:
    try:
        error: BaseException = _unpack(packed.encode())
    except Exception:  # Its class may need arguments that it does not keep.
        error = RuntimeError(summary)
    # The lines of a notebook's cells are known only here.
    lines = traceback.StackSummary.from_list([traceback.FrameSummary(*frame) for frame in frames]).format()
    error.__cause__ = PolicyTraceback(f"\nTraceback (most recent call last):\n{''.join(lines)}{summary}")
    return error


class _Reported(io.TextIOBase):
    def __init__(self, reports: socket.socket, kind: str) -> None:
        self._reports = reports
        self._kind = kind

    def write(self, text: str) -> int:
        for first in range(0, len(text), 4096):
            self._reports.send(json.dumps([self._kind, text[first : first + 4096]]).encode())
        return len(text)


def _report(error: BaseException, reports: socket.socket) -> None:
    frames = [
        (frame.filename, frame.lineno, frame.name)
        for frame in traceback.extract_tb(error.__traceback__)[-100:]
        if Path(frame.filename).parent != _PACKAGE
    ]
    packed = ""
    with contextlib.suppress(Exception):
        packed = _pack(error).decode()
    summary = "".join(traceback.format_exception_only(type(error), error))[:4096]
    reports.send(json.dumps(["raised", packed if len(packed) < 1 << 16 else "", summary, frames]).encode())


def _serve(connection: socket.socket, policies: Mapping[int, object], reports: socket.socket) -> None:
    dialogue = Dialogue(Lines(connection), lambda _start: policies)
    try:
        while (message := dialogue.receive()) is not None:
            dialogue.answer(message)
    except SimulationEndedError:
        pass  # The simulation has ended, and says why itself.
    except BaseException as error:
        _report(error, reports)
    finally:
        os._exit(0)


def main(listener_descriptor: int, reports_descriptor: int) -> None:
    listener = socket.socket(fileno=listener_descriptor)
    reports = socket.socket(fileno=reports_descriptor)
    parent = Lines(socket.socket(fileno=0))
    sys.stdout, sys.stderr = _Reported(reports, "out"), _Reported(reports, "err")  # type: ignore[assignment]
    try:
        policies = _unpack(parent.receive())
    except Exception as error:
        return _report(error, reports)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while parent not in select.select([parent, listener], [], [])[0]:
        with listener.accept()[0] as connection:
            if os.fork() == 0:
                signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                _serve(connection, policies, reports)
    os.killpg(0, signal.SIGKILL)
