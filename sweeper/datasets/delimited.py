"""CSV and its like. Every cell is text, and a row of the wrong width is refused with its line."""

import csv
import io
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from sweeper.datasets.settings import Csv
from sweeper.errors import InputError

SEPARATORS = ",\t;|"
HEAD_LINES = 50  # the header is looked for among these
BLOCK_BYTES = 1 << 23  # also the longest row

csv.field_size_limit(BLOCK_BYTES)


class WrongEncoding(InputError):
    """A caller that lets users choose the encoding adds how."""


def plain_name(name: str) -> str:
    """What two spellings of a column's name have in common."""
    return name.strip().casefold()


@dataclass(frozen=True)
class Delimited:
    path: Path
    encoding: str
    separator: str
    header_line: int
    names: list[str]

    @classmethod
    def open(
        cls, path: Path, options: Csv, wanted: Collection[str], rename: Callable[[str], str] = str
    ) -> Self:
        """The header is the first line with the most `wanted` names, or as wide as most lines."""
        skip = options.skip or 0
        with _text(path, options.encoding) as text:
            head = list(islice(text, skip, skip + HEAD_LINES))
        plain = {plain_name(name) for name in wanted}
        candidates = []
        for separator in options.separator or SEPARATORS:
            rows = list(_rows(iter(head), separator))
            widths = Counter(len(cells) for _, cells in rows)
            for line, cells in rows if options.skip is None else rows[:1]:
                names = [rename(cell.strip()) for cell in cells]
                matches = len(plain & {plain_name(name) for name in names})
                usual = widths[len(names)] == max(widths.values())
                wide = usual and sum(map(bool, names)) > max(1, len(names) // 2)
                candidates.append(((matches, wide, -line, len(names)), separator, line, names))
        if not candidates:
            raise InputError(f"{path} is empty")
        _, separator, line, names = max(candidates, key=lambda candidate: candidate[0])
        return cls(path, options.encoding, separator, skip + line, names)

    def batches(self, types: Mapping[int, pa.DataType]) -> Iterator[pa.RecordBatch]:
        """The columns at these positions, in that order. An empty cell is null."""
        positions = [str(position) for position in range(len(self.names))]
        # A quote left open in the last cell swallows later rows without changing any width.
        read = {str(position): kind for position, kind in types.items()}
        read.setdefault(positions[-1], pa.binary())
        swallowed_row = f"[\r\n]([^\r\n]*\\x{ord(self.separator):02x}){{{len(positions) - 1}}}"
        try:
            for batch in pyarrow.csv.open_csv(
                self.path,
                pyarrow.csv.ReadOptions(
                    skip_rows=self.header_line,
                    column_names=positions,
                    encoding=self.encoding,
                    block_size=BLOCK_BYTES,
                    # Arrow's threads would call back into Python while it shuts down.
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    newlines_in_values=True,
                    invalid_row_handler=lambda row: (
                        "error" if row.text.strip(self._blank) else "skip"
                    ),
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=read,
                    include_columns=list(read),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ):
                last = batch[positions[-1]]
                cells = last.dictionary if pa.types.is_dictionary(last.type) else last
                broken = cells.filter(pc.match_substring(cells, self.separator))
                if (
                    len(positions) > 1
                    and pc.any(pc.match_substring_regex(broken, swallowed_row)).as_py()
                ):
                    self._refuse_malformed()
                yield batch.select([str(position) for position in types])
        except (pa.ArrowInvalid, UnicodeError) as error:
            if any(self._records()):
                self._refuse_malformed()
                raise InputError(f"{self.path} cannot be read: {error}") from error

    def line_of(self, row: int) -> int:
        return next(islice(self._records(), row, None))[0]

    @property
    def _blank(self) -> str:
        return f" \t\x1a{self.separator}"

    def _records(self, strict: bool = False) -> Iterator[tuple[int, list[str]]]:
        """The rows that `batches` yields or stops at, each with its first line. Slow."""
        with _text(self.path, self.encoding) as text:
            reader = csv.reader(
                islice(text, self.header_line, None), delimiter=self.separator, strict=strict
            )
            line = self.header_line + 1
            try:
                for cells in reader:
                    if len(cells) == len(self.names) or "".join(cells).strip(self._blank):
                        yield line, cells
                    line = self.header_line + reader.line_num + 1
            except csv.Error as error:
                raise InputError(
                    f"{self.path}, line {line}: a quote is not closed where its cell ends; "
                    "put the cell in quotes and double the quotes inside it"
                ) from error

    def _refuse_malformed(self) -> None:
        for line, cells in self._records():
            if len(cells) != len(self.names):
                raise InputError(
                    f"{self.path}, line {line}: the header has {len(self.names)} cells and "
                    f"this row {len(cells)}; mend or remove the row. A cell with "
                    f"{self.separator!r} in it needs quotes around it"
                )
        for _ in self._records(strict=True):
            pass


def _rows(lines: Iterator[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows that are not blank, each with its last line."""
    reader = csv.reader(lines, delimiter=separator)
    return ((reader.line_num, cells) for cells in reader if "".join(cells).strip())


@contextmanager
def _text(path: Path, encoding: str) -> Iterator[io.TextIOWrapper]:
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    try:
        with io.TextIOWrapper(pa.input_stream(path), codec, newline="") as text:
            yield text
    except UnicodeError as error:
        raise WrongEncoding(f"{path} is not {encoding} text; save it as {encoding}") from error
