"""Policies for RL, each of which gives just the result of a built-in one."""

import math
from typing import Any

from rehearse import View


def halves(view: View) -> int:
    """`rl.allocation: even`."""
    return max(1, int(view.gpus) // 2)


def by_estimate(view: View, margin: float = 0.03) -> int | None:
    """`rl.reallocation: by-estimate`, where generation and training overlap."""
    sharpness = min(view.period**2, 16)

    def gains(steps: list[View]) -> tuple[dict[int, float], float]:
        training, waiting, busy, tokens = (
            sum(step[name] for step in steps) / len(steps)
            for name in ("training_s", "waiting_s", "generators_busy", "response_tokens")
        )
        time = training + waiting
        generation = max((time**sharpness - training**sharpness) ** (1 / sharpness), 0.9 * busy * time)
        here = view.estimate(view.generators, tokens)

        def step_with(generators: int) -> float:
            there = view.estimate(generators, tokens)
            sides = (
                training * there.training_s / here.training_s,
                generation * there.generation_s / here.generation_s,
            )
            return math.pow(sum(side**sharpness for side in sides), 1 / sharpness)

        return {each: 1 - step_with(each) / step_with(view.generators) for each in view.options}, time

    same = [step.generators == view.generators for step in reversed(view.history)]
    periods = min(2, ([*same, False].index(False) - 1) // view.period)
    if periods < 1:
        return None
    latest, time = gains(view.history[-view.period :])
    earlier, _ = gains(view.history[-periods * view.period :][: view.period])
    best = max(latest, key=lambda each: latest[each])
    confirmed = periods == 2 and earlier[best] > 0 and latest[best] + earlier[best] > 2 * margin
    saved = latest[best] * time * (view.steps - view.step - view.period)
    return best if (confirmed or latest[best] > 0.15) and saved > 2 * view.estimate(best).move_s else None


def by_speed(view: View) -> int:
    """`rl.dispatch: by-speed`."""
    ends = view.estimate()
    candidates = [view.least_loaded, *(each for each in range(view.replicas) if view.open[each])]
    return int(min(candidates, key=ends.__getitem__))


def periodic(view: View, steps: int = 2) -> bool:
    """`rl.sync: periodic`."""
    return bool(view.must or view.lag >= steps)


def consolidate(view: View) -> list[int]:
    """`rl.migration: consolidate`."""
    load = sum(view.load)
    if view.backlog or not load:
        return []
    emptiest_first = sorted(
        (each for each, is_open in enumerate(view.open) if is_open), key=view.load.__getitem__
    )
    return emptiest_first[: max(0, len(emptiest_first) - math.ceil(load / view.migrate_below))]


def rebalance(view: View) -> dict[str, int] | None:
    """`rl.sharing.policy: rebalance`."""

    def pressure(pipeline: int, more: int) -> float:
        own = view.pipelines[pipeline]
        return float((own.load + own.backlog) / (own.replicas + more))

    running = [each for each, pipeline in enumerate(view.pipelines) if not pipeline.ended]
    taker = max(running, key=lambda each: pressure(each, 1))
    if pressure(taker, 1) < view.lend_below:
        return None
    if view.spare:
        return {"to": taker, "replica": view.spare[-1]}
    givers = [each for each in running if each != taker and view.pipelines[each].open > 1]
    giver = min(givers, key=lambda each: pressure(each, -1), default=None)
    if giver is None or view.imbalance * pressure(giver, -1) >= pressure(taker, 1):
        return None
    its_own = [replica for replica, holder in enumerate(view.holders) if holder == giver]
    return {"to": taker, "replica": min(its_own, key=view.load.__getitem__)}


def borrow_tails(view: View) -> dict[str, bool] | None:
    """`rl.sharing.policy: borrow`, for colocated pipelines."""
    if view.turn is None:
        return None
    own = view.pipelines[view.turn]
    return {"lend": 0 < own.load <= view.lend_below * own.replicas and not own.backlog}


class Dapo:
    """`rl.budget.policy: dapo`. A kind with several questions takes an object with a method for each."""

    filters = True

    def draw(self, view: View) -> dict[str, Any]:
        return {"prompts": 3 * view.settings.prompts_per_step}

    def judge(self, view: View) -> str:
        return "train" if len(set(view.correct)) > 1 else "drop"
