"""The commands that read a user's own jobs and runs, and the catalogues."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from rehearse import _files
from rehearse._call import Call, Outcome, checked, complete
from rehearse._progress import Progress
from rehearse._request import FilePath, Request, Settings
from rehearse.results import Result
from rehearse.simulations import Profiles

if TYPE_CHECKING:
    import pandas as pd

Table: TypeAlias = "FilePath | pd.DataFrame"


@contextlib.contextmanager
def _path_of(table: Table) -> Iterator[str]:
    if isinstance(table, str | os.PathLike):
        yield os.fspath(table)
        return
    with _files.scratch_file("table.csv") as path:
        # A column of whole numbers that has gaps would be written as 8.0.
        table.to_csv(path, index=False, float_format=lambda number: repr(float(number)).removesuffix(".0"))
        yield str(path)


def _with_remarks(request: Request, progress: Progress = False) -> Outcome:
    """What the command line says on standard error is said there here too."""
    outcome = checked(complete(Call(request, progress)), rows_may_fail=True)
    print(outcome.err, end="", file=sys.stderr)
    return outcome


def predict(
    runs: Table, *, jobs: int | None = None, profile: Profiles = None, progress: Progress = None
) -> "pd.DataFrame":
    """A table of runs, with the predictions for each row."""
    with _path_of(runs) as path:
        request = Request("predict", operands=[path]).option(jobs=jobs, profile=profile)
        return _files.frame_of(_with_remarks(request, progress).out)


def calibrate(
    *files: Table,
    out: FilePath,
    measured: str | Sequence[str] | None = None,
    set: Settings | None = None,
    hold_out: str | Sequence[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    profile: Profiles = None,
    progress: Progress = None,
) -> Result:
    """Fits constants to tables of runs, scenarios with their `measured` steps, or logs.

    It writes the profile `out`. The result prints the errors before and after, and has that `profile`.
    """
    with contextlib.ExitStack() as tables:
        request = Request("calibrate", operands=[tables.enter_context(_path_of(each)) for each in files])
        request.settings(set).option(out=out, measured=measured, hold_out=hold_out, overwrite=overwrite)
        outcome = _with_remarks(request.option(jobs=jobs, profile=profile), progress)
    return Result(json.dumps({"profile": os.fspath(out)}), outcome.out)


def fit_law(points: Table, *, drop_highest: int | None = None, loss: str | None = None) -> Result:
    """Fits a scaling law or a reward curve."""
    with _path_of(points) as path:
        request = Request("fit-law", operands=[path]).option(json=True, drop_highest=drop_highest, loss=loss)
        outcome = _with_remarks(request)
    return Result(outcome.out, outcome.text)


def import_job(
    file: FilePath,
    *further: FilePath,
    set: Settings | None = None,
    env: Mapping[str, object] | None = None,
    arguments: Sequence[object] = (),
) -> dict[str, Any]:
    """The scenario of a script, a config or a log, with any `further` files of the job or of your nodes.

    A script gets the variables `env` and the `arguments`. For a config, these are overrides.
    """
    files = [os.fspath(each) for each in (file, *further)]
    request = Request("import", operands=[*files, "--", *map(str, arguments)])
    request.settings(set).option(json=True, env=[f"{name}={value}" for name, value in (env or {}).items()])
    scenario: dict[str, Any] = json.loads(_with_remarks(request).out)
    return scenario


def catalogue(topic: str) -> "pd.DataFrame":
    """What scenarios can name: `gpus`, `nodes`, `models`, `frameworks`, `policies` or `examples`."""
    import pandas as pd

    return pd.DataFrame(json.loads(_with_remarks(Request("list", operands=[topic]).option(json=True)).out))
