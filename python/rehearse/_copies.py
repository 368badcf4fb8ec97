"""Which object a simulation gets for a policy, when policies are called in the user's process.

A run may simulate its steps more than once: without faults for its goodput, or on several sizes in a queue.
As in a batch, none may see what another has left in a policy. So only the first gets the user's own object.
"""

import contextlib
import io
import pickle
from collections.abc import Mapping
from typing import Any


class Copies:
    def __init__(self, objects: Mapping[int, object]) -> None:
        import cloudpickle

        self._originals = objects
        self._started: set[tuple[int, str]] = set()
        self._classes: list[type] = []
        self._snapshot: bytes | None = None
        buffer = io.BytesIO()
        pickler = type("Pickler", (cloudpickle.CloudPickler,), {"persistent_id": self._keep_class})(buffer)
        with contextlib.suppress(Exception):  # What cannot be copied is shared, and has its `start` to go by.
            pickler.dump(dict(objects))
            self._snapshot = buffer.getvalue()

    def _keep_class(self, value: object) -> int | None:
        """Loading a notebook's class in its own process would rewrite it."""
        if not isinstance(value, type):
            return None
        self._classes.append(value)
        return len(self._classes) - 1

    def for_start(self, start: Mapping[str, Any]) -> Mapping[int, object]:
        """The objects for a simulation, by the first policy that it starts."""
        use = start["callable"], start["kind"]
        is_first = use not in self._started
        self._started.add(use)
        if is_first or self._snapshot is None:
            return self._originals
        members: dict[str, Any] = {"persistent_load": self._classes.__getitem__}
        copies: dict[int, object] = type("Unpickler", (pickle.Unpickler,), members)(
            io.BytesIO(self._snapshot)
        ).load()
        return copies
