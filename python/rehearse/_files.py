"""Result files."""

import contextlib
import io
import os
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rehearse._call import Call, checked, complete
from rehearse._request import FilePath, Request

if TYPE_CHECKING:
    import pandas as pd


@contextlib.contextmanager
def scratch_file(name: str = "results.h5") -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rehearse-") as folder:
        yield Path(folder) / name


def frame_of(csv: str) -> "pd.DataFrame":
    import pandas as pd

    # Only an empty cell is missing: `null` and `none` are values of keys.
    return pd.read_csv(io.StringIO(csv), keep_default_na=False, na_values=[""], float_precision="round_trip")


def read(path: FilePath) -> "pd.DataFrame":
    """A result file, with the columns of `export`."""
    return frame_of(checked(complete(Call(Request("export", operands=[os.fspath(path)])))).out)


def report(path: FilePath, out: FilePath, *, overwrite: bool = False) -> None:
    """Turns a result file into one HTML page."""
    checked(
        complete(Call(Request("report", operands=[os.fspath(path)]).option(out=out, overwrite=overwrite)))
    )


def merge(shards: Iterable[FilePath], out: FilePath, *, overwrite: bool = False) -> "pd.DataFrame":
    """Joins the shards of a sweep."""
    request = Request("merge", operands=[os.fspath(shard) for shard in shards]).option(
        out=out, overwrite=overwrite
    )
    checked(complete(Call(request)), rows_may_fail=True)
    return read(out)
