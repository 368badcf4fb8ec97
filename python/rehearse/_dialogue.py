"""The policy's side of the line protocol, for Python callables."""

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from rehearse._lines import Lines
from rehearse.errors import SimulationError
from rehearse.policies import View


def plain(value: object) -> object:
    """What JSON lacks, as it has it: NumPy's numbers and arrays, sets, ranges and other mappings."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    return list(value) if isinstance(value, range) else repr(value)


_encode = json.JSONEncoder(default=plain, separators=(",", ":")).encode
_decode = json.JSONDecoder(object_hook=View).decode


def encode(answer: object) -> bytes:
    return _encode(answer).encode()


def _methods_of(policy: object, questions: Sequence[str]) -> dict[str, Callable[..., object]]:
    """An object answers the questions that it has methods for, and any other callable the first."""
    methods = {name: getattr(policy, name) for name in questions if callable(getattr(policy, name, None))}
    return methods or ({questions[0]: policy} if callable(policy) else {})


def _flaw_of(method: Callable[..., object], parameters: Mapping[str, Any]) -> str | None:
    try:
        inspect.signature(method).bind(View(), **parameters)
    except TypeError as error:
        return f"it cannot be called with a view and its parameters: {error}"
    except ValueError:
        pass  # Some built-in callables have no signature.
    return None


class Dialogue:
    """One simulation's connection, over which any of its policies may be asked."""

    def __init__(self, lines: Lines, policies: Sequence[object], tape: list[bytes] | None = None) -> None:
        self.lines = lines
        self._policies = policies
        self._tape = tape
        self._sessions: dict[str, dict[str, tuple[Callable[[View], object], type[View]]]] = {}

    def receive(self) -> View | None:
        line = self.lines.receive()
        message: View | None = _decode(line.decode()) if line else None
        return message

    def send(self, answer: object) -> None:
        line = encode(answer)
        if self._tape is not None:
            self._tape.append(line)
        self.lines.send(line)

    def open(self, message: View) -> tuple[Callable[[View], object], View]:
        """What answers a message, and the view that it gets."""
        session = message.pop("session")
        if message["ask"] == "start":
            return functools.partial(self._start, session), message
        decide, view_type = self._sessions[session][message["ask"]]
        message.__class__ = view_type
        return decide, message

    def answer(self, message: View) -> None:
        decide, view = self.open(message)
        self.send(decide(view))

    def _start(self, session: str, start: View) -> dict[str, object]:
        policy = self._policies[start.callable]
        methods = _methods_of(policy, list(start.questions))
        if not methods:
            return {"refuses": f"it must be callable, or have a method of {', '.join(start.questions)}"}
        for method in methods.values():
            if flaw := _flaw_of(method, start.parameters):
                return {"refuses": flaw}
        self._sessions[session] = {
            name: (functools.partial(method, **start.parameters), self._view_type(start, name))
            for name, method in methods.items()
        }
        if callable(hook := getattr(policy, "start", None)):
            hook(start.settings)
        options = {name: getattr(policy, name) for name in start.options if hasattr(policy, name)}
        return {"answers": list(methods), **options}

    def _view_type(self, start: View, question: str) -> type[View]:
        queries = {
            name: staticmethod(functools.partial(self._query, name, arguments))
            for name, arguments in start.questions[question].items()
        }
        return type("View", (View,), {"__slots__": (), "settings": start.settings, **queries})

    def _query(self, name: str, arguments: Sequence[str], /, *values: object, **named: object) -> Any:
        if len(values) > len(arguments):
            raise TypeError(f"{name} takes at most {len(arguments)} arguments: {', '.join(arguments)}")
        if self.lines.fileno() < 0:
            raise RuntimeError(f"a view answers {name} only while its policy is being asked")
        self.send(dict(zip(arguments, values, strict=False)) | named | {"query": name})
        # An estimate may need another policy's decision first.
        while (message := self.receive()) is not None:
            if message["ask"] == "reply":
                return message["value"]
            self.answer(message)
        raise RefusedQueryError


class RefusedQueryError(SimulationError):
    """The simulation has ended in place of a reply. Its own message says why."""
