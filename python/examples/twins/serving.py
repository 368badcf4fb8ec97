"""Policies for serving, each of which gives just the result of a built-in one."""

import math

from rehearse import View


def early_reject(view: View) -> bool:
    """`serving.admission: early-reject`."""
    return view.ttft_s is None or 2 * view.waiting / view.requests_per_s <= view.ttft_s


class RoundRobin:
    """`serving.routing: round-robin`, by a count of its own."""

    def __init__(self) -> None:
        self.last = -1

    def __call__(self, view: View) -> int:
        self.last = (self.last + 1) % view.replicas
        while not view.open[self.last]:
            self.last = (self.last + 1) % view.replicas
        return self.last


def by_load(view: View) -> list[int]:
    """`serving.autoscaling: by-load`, for replicas that both prefill and decode."""
    first = view.groups[0]
    rate = max(view.load.requests_per_s, view.load.in_flight * first.requests_per_s / first.requests)
    sizes = []
    for group in view.groups:
        each = group.requests_per_s * view.utilization
        sizes.append(min(max(math.ceil(rate / each), 0), group.available))
        rate -= sizes[-1] * each
    return sizes
