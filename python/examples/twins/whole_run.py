"""Policies for whole runs, each of which gives just the result of a built-in one."""

from rehearse import View


def every(view: View, minutes: float = 15) -> float:
    """`reliability.checkpoint.interval: 15 min`."""
    return 60 * minutes


def shrink_if_it_can(view: View) -> str:
    """`reliability.recovery: shrink`."""
    return "wait" if view.estimate() is None else "shrink"
