"""Python's values as a command line."""

import json
import math
import numbers
import os
import re
import reprlib
import secrets
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, field
from typing import Any

from rehearse.errors import InputError
from rehearse.policies import Policy

FilePath = str | os.PathLike[str]
Scenario = FilePath | Mapping[str, Any]
"""The name of an example, the path of a file, or its keys."""
Settings = Mapping[str, Any]
"""Values by their dotted keys. `None` removes a key."""
Axes = Mapping[str | tuple[str, ...], Iterable[Any]]
"""The values of each key. A tuple of keys takes tuples of values, which move together."""


@dataclass
class Request:
    command: str
    options: list[str] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    documents: dict[str, str] = field(default_factory=dict)
    objects: dict[int, object] = field(default_factory=dict)
    """Policies, and the parameters that YAML cannot carry, by the numbers that stand for them."""
    folder: str = field(default_factory=os.getcwd)
    _labels: dict[str, int] = field(default_factory=dict)

    def message(self, policy_host: str) -> bytes:
        words = [self.command, *self.options, "--", *self.operands]
        request = {"arguments": words, "documents": self.documents, "folder": self.folder}
        return json.dumps({**request, "policy_host": policy_host}).encode()

    def option(self, **values: object) -> "Request":
        """Adds `--name=value` for each; once for each item of a list, and not at all for None or False."""
        for name, value in values.items():
            flag = "--" + name.replace("_", "-")
            for each in value if isinstance(value, list | tuple) else [value]:
                if each is not None and each is not False:
                    self.options.append(flag if each is True else f"{flag}={_text_of(each)}")
        return self

    def scenario(self, scenario: Scenario, name: str = "<scenario>") -> "Request":
        if isinstance(scenario, Mapping):
            self.documents[name] = self._yaml_of(scenario)
        elif not isinstance(scenario, str | os.PathLike):
            raise InputError(f"got {scenario!r}; expected the name of an example, a path or a dict")
        self.operands.append(name if isinstance(scenario, Mapping) else os.fspath(scenario))
        return self

    def settings(self, settings: Settings | None) -> "Request":
        return self.option(
            set=[f"{key}={self._yaml_of(self._for(key, value))}" for key, value in (settings or {}).items()]
        )

    def axes(self, axes: Axes | None) -> "Request":
        for keys, given in (axes or {}).items():
            if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
                raise InputError(f"vary: {keys}: got {given!r}; expected a list of values")
            names = keys if isinstance(keys, tuple) else (keys,)
            rows = [row if isinstance(keys, tuple) else [row] for row in given]
            if any(
                isinstance(row, str) or not isinstance(row, Sized) or len(row) != len(names) for row in rows
            ):
                raise InputError(f"vary: {keys}: each value must be a tuple of {len(names)}")
            columns = [
                f"{name}=" + ",".join(self._item_of(self._for(name, value)) for value in values)
                for name, *values in zip(names, *rows, strict=True)
            ]
            self.option(vary=";".join(columns))
        return self

    def _item_of(self, value: object) -> str:
        """Plain words stay unquoted, since an axis's text is also its label."""
        is_plain = isinstance(value, str) and re.fullmatch(r"(?!null$)(?!.*\.\.)[\w./][\w./ -]*", value)
        return str(value) if is_plain else self._yaml_of(value)

    def _for(self, key: str, value: object) -> object:
        return self._parameter(value) if "parameters" in key.split(".")[1:-1] else value

    def _parameter(self, value: object) -> object:
        """What would not come back from YAML as it is reaches a callable by its number."""
        plain = value.item() if isinstance(value, numbers.Number) and hasattr(value, "item") else value
        if _survives_yaml(plain):
            return plain
        return {"callable": self._number_of(value), "name": reprlib.repr(value)}

    def _yaml_of(self, value: object) -> str:
        return json.dumps(value, default=self._plain, ensure_ascii=False)

    def _plain(self, value: object) -> object:
        if isinstance(value, Mapping):
            return dict(value)
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        if isinstance(value, range):
            return list(value)
        if hasattr(value, "tolist"):
            return value.tolist()
        return self._block_of(value if isinstance(value, Policy) else Policy(value))

    def _number_of(self, value: object) -> int:
        """A scenario that comes back in a result must not find another call's objects under its numbers.

        Only a sweep counts from 0, since it must be the same study when it is called again.
        """
        number = next((number for number, known in self.objects.items() if known is value), None)
        if number is None:
            number = len(self.objects) if self.command == "sweep" else secrets.randbelow(2**30)
            self.objects[number] = value
        return number

    def _block_of(self, policy: Policy) -> dict[str, object]:
        number = self._number_of(policy.decide)
        label, namesakes = policy.label, 1
        while self._labels.setdefault(label, number) != number:
            namesakes += 1
            label = f"{policy.label} {namesakes}"
        parameters = {name: self._parameter(value) for name, value in policy.parameters.items()}
        return {"callable": number, "name": label, **({"parameters": parameters} if parameters else {})}


def _survives_yaml(value: object) -> bool:
    if isinstance(value, list):
        return all(_survives_yaml(item) for item in value)
    if isinstance(value, str):
        return re.fullmatch(r"\s*(true|false|null|-?\d[\d.eE+-]*)\s*", value) is None
    return value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))


def _text_of(value: object) -> str:
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value)
