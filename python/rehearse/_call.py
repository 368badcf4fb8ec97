"""One command on a server, with the questions that it puts to Python policies meanwhile."""

import contextlib
import json
import os
import select
import socket
import tempfile
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field

from rehearse import _server
from rehearse._copies import Copies
from rehearse._dialogue import Dialogue, SimulationEndedError
from rehearse._lines import Lines
from rehearse._progress import Progress, ProgressLine
from rehearse._request import Request
from rehearse._workers import Workers
from rehearse.errors import InputError, SimulationError
from rehearse.policies import View

_BAD_INPUT, _INTERNAL_ERROR = 2, 1
_TICK_MS = 250


@dataclass
class Outcome:
    exit: int
    out: str
    err: str
    text: str
    tape: list[bytes] = field(default_factory=list)
    """The policies' answers in order, from which the same run can be made again."""


@dataclass
class Question:
    """A policy's turn. Whoever takes it sends the answer."""

    dialogue: Dialogue
    message: View


class Call:
    """Leaving its context before the command has ended kills the server, with all its workers."""

    def __init__(self, request: Request, progress: Progress = False, *, copies: bool = False) -> None:
        """With `copies`, each simulation gets its own copy of the policies, in a worker."""
        self._request = request
        self._copies = copies
        self._progress = ProgressLine(request.command, progress)
        self._resources = contextlib.ExitStack()
        self._poll = select.poll()
        self._dialogues: dict[int, Dialogue] = {}
        self._handlers: dict[int, Callable[[], None]] = {}
        self._tape: list[bytes] = []
        self._outcome: Outcome | None = None

    def questions(self) -> Generator[Question, None, Outcome]:
        try:
            self._resources.callback(self._progress.clear)
            self._begin()
            simulated_s = None
            while self._outcome is None:
                for descriptor, _ in self._poll.poll(_TICK_MS):
                    if (dialogue := self._dialogues.get(descriptor)) is None:
                        self._handlers[descriptor]()
                    elif (message := dialogue.receive()) is not None:
                        simulated_s = message.get("now_s")
                        yield Question(dialogue, message)
                    else:
                        self._poll.unregister(descriptor)
                        self._dialogues.pop(descriptor).lines.close()
                self._progress.redraw(simulated_s)
            return self._outcome
        finally:
            self._resources.close()

    def _begin(self) -> None:
        host = self._listen() if self._request.objects else ""
        server = _server.take()
        self._resources.callback(lambda: _server.give_back(server) if self._outcome else server.stop())
        self._watch(server.lines.fileno(), lambda: self._hear(server.lines))
        server.lines.send(self._request.message(host))

    def _listen(self) -> str:
        """Only this user can reach the socket's folder. It has a short path, since a socket's must be."""
        folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="rehearse-", dir="/tmp"))
        listener = self._resources.enter_context(socket.socket(socket.AF_UNIX))
        path = os.path.join(folder, "policies")
        listener.bind(path)
        listener.listen(socket.SOMAXCONN)
        if self._copies:
            workers = Workers(self._request.objects, listener)
            self._resources.callback(workers.stop)
            self._watch(workers.reports.fileno(), workers.hear)
        else:
            copies = Copies(self._request.objects)
            self._watch(listener.fileno(), lambda: self._accept(listener, copies))
        return path

    def _watch(self, descriptor: int, handler: Callable[[], None]) -> None:
        self._handlers[descriptor] = handler
        self._poll.register(descriptor, select.POLLIN)

    def _accept(self, listener: socket.socket, copies: Copies) -> None:
        lines = Lines(self._resources.enter_context(listener.accept()[0]))
        self._dialogues[lines.fileno()] = Dialogue(lines, copies.for_start, self._tape)
        self._poll.register(lines, select.POLLIN)

    def _hear(self, server: Lines) -> None:
        while True:
            if not (line := server.receive()):
                raise SimulationError("the simulator's process has ended unexpectedly")
            event = json.loads(line)
            if "exit" in event:
                self._outcome = Outcome(**event, tape=self._tape)
                return
            self._progress.count(event["done"], event["all"], event["noun"])
            if not server.has_line():
                return


def checked(outcome: Outcome, *, rows_may_fail: bool = False) -> Outcome:
    """Raises the command's error, if it had one. A run that does not fit is none."""
    if outcome.exit == _BAD_INPUT:
        raise InputError(outcome.err[max(0, outcome.err.find("error: ")) :].removeprefix("error: ").strip())
    if outcome.exit == _INTERNAL_ERROR and not (rows_may_fail and outcome.out):
        raise SimulationError(outcome.err.removeprefix("internal error: ").strip())
    return outcome


def _answer(question: Question) -> None:
    with contextlib.suppress(SimulationEndedError):
        question.dialogue.answer(question.message)


def complete(call: Call, answer: Callable[[Question], None] = _answer) -> Outcome:
    with contextlib.closing(call.questions()) as questions:
        while True:
            try:
                question = next(questions)
            except StopIteration as end:
                outcome: Outcome = end.value
                return outcome
            answer(question)


def replaying(tape: list[bytes]) -> Callable[[Question], None]:
    """Answers as an earlier call did."""
    answers: Iterator[bytes] = iter(tape)
    return lambda question: question.dialogue.lines.send(next(answers, b"null"))
