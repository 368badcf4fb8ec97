"""The rows of scripts/bench for the Python package. Both are wall time."""

import statistics
import time
from collections.abc import Callable

import rehearse

# Its simulation takes next to no time, so all of a call counts as what the package adds.
NOTHING = {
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


def report(name: str, value: float, target: float, unit: str) -> None:
    print(
        f"| Python: {name} | {value:.3g} {unit} | | {target:g} {unit}{' MISSED' if value > target else ''} |"
    )


report("a decision, with a view of 16 replicas", 1e6 * decision_seconds(), 100, "µs")
report(
    "`rehearse.run` of an empty simulation", 1e3 * median_seconds(lambda: rehearse.run(NOTHING), 200), 5, "ms"
)
