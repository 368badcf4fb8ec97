"""What a command returns. Nothing here knows a metric by name."""

import html
import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rehearse._request import FilePath

if TYPE_CHECKING:
    import pandas as pd


class Result(Mapping[str, Any]):
    """The names and values of `--json`. It prints as the command line does."""

    def __init__(self, values: str, text: str, store: Callable[[Path], None] | None = None) -> None:
        self._values: dict[str, Any] = json.loads(values)
        self._text = text
        self._store = store

    def __getitem__(self, name: str) -> Any:
        """Also a part, such as `phases_s.rollout`."""
        whole, _, part = name.partition(".")
        try:
            return self._values[name] if name in self._values or not part else self._values[whole][part]
        except (KeyError, TypeError):
            raise KeyError(f"there is no result '{name}'; there are {', '.join(self._values)}") from None

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return f'<pre style="overflow-x: auto; white-space: pre">{html.escape(self._text)}</pre>'

    @property
    def tables(self) -> dict[str, "pd.DataFrame"]:
        """Each of its tables, such as `steps`. Rows that have names are indexed by them."""
        import pandas as pd

        frames = {
            name: pd.DataFrame(rows)
            for name, rows in self._values.items()
            if isinstance(rows, list) and rows and isinstance(rows[0], dict)
        }
        return {name: frame.set_index("name") if "name" in frame else frame for name, frame in frames.items()}

    @property
    def points(self) -> "pd.DataFrame":
        """A row for each simulation behind it, such as each alternative with each seed."""
        from rehearse import _files

        with _files.scratch_file() as path:
            self._write(path)
            return _files.read(path)

    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Writes the file that `--out` would. It replaces no file unless it may `overwrite`."""
        from rehearse import _files

        with _files.scratch_file() as scratch:
            self._write(scratch)
            with open(path, "wb" if overwrite else "xb") as file:
                file.write(scratch.read_bytes())

    def write_page(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Writes its report, as one HTML page."""
        from rehearse import _files

        with _files.scratch_file() as scratch:
            self._write(scratch)
            _files.report(scratch, path, overwrite=overwrite)

    def _write(self, path: Path) -> None:
        if self._store is None:
            raise TypeError("this kind of result has no file or page; run, search, compare and plan have")
        self._store(path)
