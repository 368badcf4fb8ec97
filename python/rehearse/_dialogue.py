"""The policy's side of the line protocol, for Python callables."""

import difflib
import functools
import inspect
import json
import warnings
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


def _warn_of_misspelling(policy: object, unanswered: Sequence[str]) -> None:
    for question in unanswered:
        for near in difflib.get_close_matches(question, dir(policy), n=1, cutoff=0.85):
            warnings.warn(f"the policy has {near}, but no method {question}; is that a slip?", stacklevel=1)


class Dialogue:
    """One simulation's connection, over which any of its policies may be asked."""

    def __init__(
        self,
        lines: Lines,
        objects_for: Callable[[View], Mapping[int, object]],
        tape: list[bytes] | None = None,
    ) -> None:
        """`objects_for` gets the first `start`."""
        self.lines = lines
        self._objects_for = objects_for
        self._objects: Mapping[int, object] | None = None
        self._tape = tape
        self._sessions: dict[str, dict[str, tuple[Callable[[View], object], type[View]]]] = {}
        self._asking: View | None = None

    def receive(self) -> View | None:
        line = self.lines.receive()
        message: View | None = _decode(line.decode()) if line else None
        return message

    def send(self, answer: object) -> None:
        self._asking = None
        line = encode(answer)
        if self._tape is not None:
            self._tape.append(line)
        try:
            self.lines.send(line)
        except BrokenPipeError:
            raise SimulationEndedError from None

    def open(self, message: View) -> tuple[Callable[[View], object], View]:
        """What answers a message, and the view that it gets."""
        session = message.pop("session")
        if message["ask"] == "start":
            return functools.partial(self._start, session), message
        decide, view_type = self._sessions[session][message["ask"]]
        message.__class__ = view_type
        self._asking = message
        return decide, message

    def answer(self, message: View) -> None:
        decide, view = self.open(message)
        self.send(decide(view))

    def _start(self, session: str, start: View) -> dict[str, object]:
        objects = self._objects = self._objects or self._objects_for(start)
        if start.callable not in objects:
            return {"refuses": "it was a function of another call; give that function again"}
        policy = objects[start.callable]
        methods = _methods_of(policy, list(start.questions))
        if not methods:
            return {"refuses": f"it must be callable, or have a method of {', '.join(start.questions)}"}
        parameters = {
            name: objects.get(value["callable"]) if isinstance(value, View) and "callable" in value else value
            for name, value in start.parameters.items()
        }
        for method in methods.values():
            if flaw := _flaw_of(method, parameters):
                return {"refuses": flaw}
        _warn_of_misspelling(policy, [name for name in start.questions if name not in methods])
        self._sessions[session] = {
            name: (functools.partial(method, **parameters), self._view_type(start, name))
            for name, method in methods.items()
        }
        if callable(hook := getattr(policy, "start", None)):
            hook(start.settings)
        options = {name: getattr(policy, name) for name in start.options if hasattr(policy, name)}
        return {"answers": list(methods), **options}

    def _view_type(self, start: View, question: str) -> type[View]:
        queries = {
            name: self._query_method(name, arguments) for name, arguments in start.questions[question].items()
        }
        return type("View", (View,), {"__slots__": (), "settings": start.settings, **queries})

    def _query_method(self, name: str, arguments: Sequence[str]) -> Callable[..., Any]:
        def query(view: View, /, *values: object, **named: object) -> Any:
            if view is not self._asking:
                raise RuntimeError(f"a view answers {name} only while its policy is being asked")
            if len(values) > len(arguments):
                raise TypeError(f"{name} takes at most {len(arguments)} arguments: {', '.join(arguments)}")
            self.send(dict(zip(arguments, values, strict=False)) | named | {"query": name})
            reply = self._await_reply()
            self._asking = view
            return reply

        return query

    def _await_reply(self) -> Any:
        # An estimate may need another policy's decision first.
        while (message := self.receive()) is not None:
            if message["ask"] == "reply":
                return message["value"]
            self.answer(message)
        raise SimulationEndedError


class SimulationEndedError(SimulationError):
    """The simulation has ended in the middle of the dialogue. Its own message says why."""
