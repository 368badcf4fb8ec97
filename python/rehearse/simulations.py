"""The commands that simulate a scenario. Their options are those of the command line."""

import contextlib
import dataclasses
import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rehearse import _files
from rehearse._call import Call, Outcome, checked, complete, replaying
from rehearse._progress import Progress
from rehearse._request import Axes, FilePath, Request, Scenario, Settings
from rehearse.errors import InputError
from rehearse.results import Result

if TYPE_CHECKING:
    import pandas as pd

Profiles = FilePath | Sequence[FilePath] | None


def _request(command: str, settings: Settings | None, profile: Profiles, allow_exec: bool) -> Request:
    return Request(command).settings(settings).option(profile=profile, allow_exec=allow_exec)


def _run_again(request: Request, first: Outcome, path: Path) -> None:
    """A file has the timeline, which is too dear to record in every run."""
    again = dataclasses.replace(request, options=[*request.options, f"--out={path}"])
    if checked(complete(Call(again), replaying(first.tape))).out != first.out:
        raise InputError(
            "the scenario no longer gives this result: a file has changed, or a program decides otherwise"
        )


def result_of_run(request: Request, outcome: Outcome) -> Result:
    checked(outcome)
    without_objects = dataclasses.replace(request, objects=dict.fromkeys(request.objects))
    return Result(outcome.out, outcome.text, functools.partial(_run_again, without_objects, outcome))


def _write_bytes(content: bytes, path: Path) -> None:
    path.write_bytes(content)


def _study(request: Request, jobs: int | None, progress: Progress) -> Result:
    with _files.scratch_file() as path:
        outcome = checked(
            complete(Call(request.option(json=True, jobs=jobs, out=path), progress, copies=True))
        )
        return Result(outcome.out, outcome.text, functools.partial(_write_bytes, path.read_bytes()))


def run(
    scenario: Scenario,
    *,
    set: Settings | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    no_fold: bool = False,
    progress: Progress = None,
) -> Result:
    """Simulates a scenario. Its policies are called in this thread, so they keep what they have seen."""
    request = _request("run", set, profile, allow_exec).scenario(scenario).option(json=True, no_fold=no_fold)
    return result_of_run(request, complete(Call(request, progress)))


def explain(
    scenario: Scenario,
    *,
    measured: str | None = None,
    set: Settings | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    progress: Progress = None,
) -> Result:
    """What limits a step, and what would help. `measured` is your own step time, such as "21 s"."""
    request = (
        _request("explain", set, profile, allow_exec).scenario(scenario).option(json=True, measured=measured)
    )
    outcome = checked(complete(Call(request, progress, copies=True)))
    return Result(outcome.out, outcome.text)


def sweep(
    scenario: Scenario,
    *,
    vary: Axes,
    set: Settings | None = None,
    out: FilePath | None = None,
    overwrite: bool = False,
    sample: int | None = None,
    sample_seed: int | None = None,
    shard: str | None = None,
    timeout: str | None = None,
    jobs: int | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    progress: Progress = None,
) -> "pd.DataFrame":
    """Simulates a grid, and returns a row for each point. With `out`, the same call resumes."""
    request = _request("sweep", set, profile, allow_exec).scenario(scenario).axes(vary)
    request.option(
        overwrite=overwrite, sample=sample, sample_seed=sample_seed, shard=shard, timeout=timeout, jobs=jobs
    )
    with _files.scratch_file() if out is None else contextlib.nullcontext(out) as path:
        checked(complete(Call(request.option(out=path), progress, copies=True)), rows_may_fail=True)
        return _files.read(path)


def search(
    scenario: Scenario,
    *,
    free: Sequence[str] = (),
    objective: str | None = None,
    best: int | None = None,
    set: Settings | None = None,
    jobs: int | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    progress: Progress = None,
) -> Result:
    """Finds the best values of the layout keys that a scenario leaves out, or that are `free`."""
    request = _request("search", set, profile, allow_exec).scenario(scenario)
    return _study(request.option(free=free, objective=objective, best=best), jobs, progress)


def compare(
    scenarios: Scenario | Sequence[Scenario],
    *,
    vary: Axes | None = None,
    seeds: int | None = None,
    metric: str | None = None,
    best_layout: bool = False,
    set: Settings | None = None,
    jobs: int | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    progress: Progress = None,
) -> Result:
    """Judges alternatives on the same seeds: several scenarios, the values of some keys, or both."""
    request = _request("compare", set, profile, allow_exec).axes(vary)
    several = [scenarios] if isinstance(scenarios, str | os.PathLike | Mapping) else scenarios
    for number, scenario in enumerate(several, 1):
        request.scenario(scenario, f"<scenario {number}>")
    return _study(request.option(seeds=seeds, metric=metric, best_layout=best_layout), jobs, progress)


def plan(
    plan: Scenario,
    *,
    set: Settings | None = None,
    save: FilePath | None = None,
    jobs: int | None = None,
    profile: Profiles = None,
    allow_exec: bool = False,
    progress: Progress = None,
) -> Result:
    """Answers a question about capacity or a budget. `save` is a folder for each option's scenario."""
    request = _request("plan", set, profile, allow_exec).scenario(plan, "<plan>")
    return _study(request.option(save=save), jobs, progress)
