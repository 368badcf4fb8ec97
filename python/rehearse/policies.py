"""Python callables as policies. docs/policies.md explains them, and docs/decisions.md lists their views."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any


class View(dict[str, Any]):
    """What a policy sees. Its keys are also attributes, and queries such as `estimate` are its methods."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"this view has no '{name}'; it has {', '.join(self)}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (dict(self),)  # A copy has the data, but no simulation to ask.


@dataclass(frozen=True)
class Policy:
    """A callable or an object, with a name for tables and figures, and parameters that a sweep can vary.

    The parameters reach it as keyword arguments. A bare callable is a policy too, under its own name.
    """

    decide: object
    name: str | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    @property
    def label(self) -> str:
        own = self.name or getattr(self.decide, "name", None) or getattr(self.decide, "__name__", None)
        return "lambda" if own == "<lambda>" else str(own or type(self.decide).__name__)
