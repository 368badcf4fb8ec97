"""The rows of scripts/bench for the Python package. Both are wall time."""

import statistics
import time
from collections.abc import Callable

import rehearse

ONE_JOB = {
    "cluster": {"pools": [{"nodes": 1, "node": "dgx-h100"}]},
    "jobs": {"list": [{"name": "a", "gpus": 1, "duration": "1 s"}]},
}


def median_seconds(call: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats + 1):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


def decision_seconds() -> float:
    def run(policy: object) -> rehearse.Result:
        return rehearse.run("async-reasoning", set={"rl.dispatch": policy})

    own = median_seconds(lambda: run(lambda view: view.least_loaded), 5)
    built_in = median_seconds(lambda: run("least-loaded"), 5)
    return float((own - built_in) / run("least-loaded")["rollouts_started"])


def simulation_seconds() -> float:
    """What a point of a sweep takes, where Python has no part between two points."""

    def sweep(points: int) -> float:
        vary = {"seed": list(range(points))}
        return median_seconds(lambda: rehearse.sweep(ONE_JOB, vary=vary, jobs=1, progress=False), 3)

    return (sweep(210) - sweep(10)) / 200


def report(name: str, value: float, target: float | None, unit: str) -> None:
    verdict = f"{target:g} {unit}{' MISSED' if value > target else ''}" if target else ""
    print(f"| Python: {name} | {value:.3g} {unit} | | {verdict} |")


call_seconds = median_seconds(lambda: rehearse.run(ONE_JOB), 200)
report("a decision, with a view of 16 replicas", 1e6 * decision_seconds(), 100, "µs")
report("`rehearse.run` of a queue with one job", 1e3 * call_seconds, None, "ms")
report("what that adds to a point of `sweep`", 1e3 * (call_seconds - simulation_seconds()), 5, "ms")
