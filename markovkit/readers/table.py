"""`read: table`: sequences from a table with one row per observation."""

from pathlib import Path

import attrs

from markovkit.component.base import Reader
from markovkit.component.context import Context
from markovkit.data.interop import Frame
from markovkit.data.sequences import Sequences
from markovkit.errors import InputError
from markovkit.io.tables.event_log import EventLogOptions, SeriesOptions, read_event_log
from markovkit.io.tables.source import Delimited


@attrs.frozen(kw_only=True)
class TableReader(SeriesOptions, EventLogOptions, Delimited, Reader[Sequences]):
    """Sequences from a table with a row for each observation.

    Labels are text, so "007" stays "007". Titles above the header, blank rows and the letter
    case of headings make no difference.

    Options:
        path: A CSV, TSV, Parquet or Excel file, which may be compressed.
        frame: In Python, a pandas or Polars data frame instead of "path".
        state: The column of states.
        id: The column that identifies a row's sequence. By default there is one sequence.
        time: The column to sort by: dates, times, durations or numbers. Several columns, such as
            [date, clock], are joined.
        weight: The column with the weight of the transition into each row.
    """

    path: Path | None = None
    frame: Frame | None = None
    state: str
    id: str | None = None
    time: tuple[str, ...] | None = None
    weight: str | None = None

    def check(self) -> None:
        if (self.path is None) == (self.frame is None):
            raise InputError('expected exactly one of "path" and, in Python, "frame"')
        for option in ("max_gap", "time_format", "ties", "repeats"):
            if not self.time and getattr(self, option) is not None:
                raise InputError(f'"{option}" needs a "time" column', option)

    def read(self, context: Context) -> Sequences:
        names = {
            "state": self.state,
            "id": self.id,
            "time": self.time or None,
            "weight": self.weight,
        }
        columns = {role: name for role, name in names.items() if name is not None}
        source = self.path or self.frame
        assert source
        return read_event_log(source, columns, self, series_options=self, format_options=self)
