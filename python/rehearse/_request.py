"""Python's values as a command line."""

import json
import os
from collections.abc import Iterable, Mapping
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
    policies: list[object] = field(default_factory=list)
    folder: str = field(default_factory=os.getcwd)
    _labels: dict[str, Policy] = field(default_factory=dict)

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
        return self.option(set=[f"{key}={self._yaml_of(value)}" for key, value in (settings or {}).items()])

    def axes(self, axes: Axes | None) -> "Request":
        for keys, given in (axes or {}).items():
            if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
                raise InputError(f"vary: {keys}: got {given!r}; expected a list of values")
            names, rows = (
                (keys, list(given)) if isinstance(keys, tuple) else ((keys,), [[one] for one in given])
            )
            if any(not isinstance(row, list | tuple) or len(row) != len(names) for row in rows):
                raise InputError(f"vary: {keys}: each value must be a tuple of {len(names)}")
            columns = (",".join(self._item_of(row[at]) for row in rows) for at in range(len(names)))
            self.option(
                vary=";".join(f"{name}={values}" for name, values in zip(names, columns, strict=True))
            )
        return self

    def _item_of(self, value: object) -> str:
        """Plain words stay unquoted, since an axis's text is also its label."""
        is_plain = isinstance(value, str) and value and all(c.isalnum() or c in " -_./" for c in value)
        return value if isinstance(value, str) and is_plain and value != "null" else self._yaml_of(value)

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

    def _block_of(self, policy: Policy) -> dict[str, object]:
        if all(known is not policy.decide for known in self.policies):
            self.policies.append(policy.decide)
        number = next(at for at, known in enumerate(self.policies) if known is policy.decide)
        label, namesakes = policy.label, 1
        while self._labels.setdefault(label, policy).decide is not policy.decide:
            namesakes += 1
            label = f"{policy.label} {namesakes}"
        parameters = {"parameters": policy.parameters} if policy.parameters else {}
        return {"callable": number, "name": label, **parameters}


def _text_of(value: object) -> str:
    return str(os.fspath(value) if isinstance(value, os.PathLike) else value)
