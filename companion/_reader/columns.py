"""The kinds of column, each read a chunk at a time. Every refusal names a row and a column."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_string_dtype

from companion._guards import checks
from companion._reader import numbers
from companion._reader.cells import Cells, factorized, hashes, is_nothing, spelt, unfit
from companion._reader.numbers import COMMA, DOUBT, POINT
from companion.arrays import Bools, Floats, Ints

ID_BYTES = 127
TRUE, FALSE, EMPTY, NUMBER, TEXT = 1, 0, -1, -2, -3  # what a cell of `Flags` can hold
_FLAG_WORDS = numbers.TRUTH_VALUES | {"y": TRUE, "t": TRUE, "n": FALSE, "f": FALSE}


def cell(row: object, heading: str) -> str:
    return f"row {row}, column {heading.strip()!r},"


def way_out(heading: str) -> str:
    name = heading.strip()
    return f"If that column means something else, pass --ignore {name!r} (in Python, ignore=)."


def is_whole(values: Floats) -> Bools:
    return np.asarray((values >= 0) & (values == np.floor(values)))


class Growing:
    """An array that grows at its end. Joining a list of parts would take twice the room."""

    def __init__(self) -> None:
        self._bytes, self._kind, self.size = bytearray(), np.dtype(np.int8), 0

    def add(self, part: NDArray[Any]) -> None:
        if part.itemsize > self._kind.itemsize:  # the first part, or longer ids
            self._bytes, self._kind = bytearray(self.array().astype(part.dtype)), part.dtype
        self._bytes += part.astype(self._kind, copy=False).tobytes()
        self.size += len(part)

    def array(self) -> NDArray[Any]:
        """Its bytes are then the caller's."""
        whole, self._bytes = np.frombuffer(self._bytes, self._kind), bytearray()
        return whole


class Column:
    """`role` is an option's name, or the `Kind` that the heading suggests."""

    values: NDArray[Any]  # for each step, once the column is closed
    rows: Ints  # the row that each came from

    def __init__(self, heading: str, role: str, *, named: bool = False) -> None:
        self.heading, self.name, self.role, self.named = heading, heading.strip(), role, named
        self.way_out = way_out(heading)
        self._values = Growing()

    def add(self, cells: Cells) -> None:
        self.rows = cells.index.to_numpy()
        self._values.add(self._read(cells))

    def _read(self, cells: Cells) -> NDArray[Any]:
        raise NotImplementedError

    def close(self, rows: Ints) -> None:
        self.values, self.rows = self._values.array(), rows

    def keep(self, steps: Ints | Bools, rows: Ints) -> None:
        self.values, self.rows = self.values[steps], rows

    def cell(self, step: int | np.intp) -> str:
        return cell(self.rows[step], self.name)

    def require(self, ok: Bools, problem: str) -> None:
        checks.require(ok, lambda i: f"{self.cell(i)} {problem}")

    def require_value(self, ok: Bools, problem: str) -> None:
        checks.require(ok, lambda i: f"{self.cell(i)} is {self.values[i]:.10g}, {problem}")

    def varies(self) -> bool:
        return bool(np.fmin.reduce(self.values) < np.fmax.reduce(self.values))

    def repeat(self, among: Ints | slice = slice(None)) -> str:
        """The first value that comes again, if any does."""
        values, rows = pd.Series(self.values[among]), self.rows[among]
        if not (again := values.duplicated() & values.notna()).any():
            return ""
        first = (values == values[later := int(again.argmax())]).argmax()
        return f"{cell(rows[later], self.name)} repeats row {rows[first]}"

    def filled(self, advice: str = "") -> Floats:
        self.require(~np.isnan(self.values), f"is empty{advice}")
        return self.values


class Numbers(Column):
    """NaN for an empty cell. `marks` is what the spelling of each showed."""

    def __init__(self, heading: str, role: str, *, named: bool = False) -> None:
        super().__init__(heading, role, named=named)
        self._marks = Growing()

    def _read(self, cells: Cells) -> Floats:
        if cells.dtype.kind in "mMc":
            what = "a complex number" if cells.dtype.kind == "c" else "a date or a time"
            raise ValueError(f"{self.cell(0)} is {what}, not a plain number")
        codes: Ints | slice = slice(None)
        if cells.dtype in (float, int, bool) or _is_varied_text(cells):
            found = cells.to_numpy()
        else:
            codes, found = factorized(cells)
            if found.dtype.kind == "f" and found.itemsize < 8:  # 0.33 in fewer bits is still 0.33
                found = found.astype(str).astype(float)
            found = np.append(found, np.nan)
        values, marks = numbers.parse(found)
        fit = (np.abs(values) <= checks.LARGEST) | ((values == -np.inf) & (self.role == "target"))
        fit[~fit] = list(map(is_nothing, found[~fit]))
        if not fit[codes][i := fit[codes].argmin()]:
            wanted = "a number" if np.isnan(values[codes][i]) else "a finite number under 1e100"
            raise ValueError(f"{self.cell(i)} {unfit(cells.iloc[i], wanted)}")
        self._marks.add(marks[codes])
        return values[codes]

    def close(self, rows: Ints) -> None:
        super().close(rows)
        self.marks = self._marks.array()

    def keep(self, steps: Ints | Bools, rows: Ints) -> None:
        super().keep(steps, rows)
        self.marks = self.marks[steps]

    def settle_thousands(self, decimal_marks: set[int]) -> str:
        """Read each number like 1,234 as the table's others demand, and say so if it grew."""
        note = ""
        for mark, other, sign in ((POINT, COMMA, "."), (COMMA, POINT, ",")):
            doubtful = self.marks == mark | DOUBT
            if decimal_marks == {mark} or not doubtful[i := doubtful.argmax()]:
                continue
            if decimal_marks != {other}:
                raise ValueError(
                    f"{self.cell(i)} could be {self.values[i]:g} or {1000 * self.values[i]:.0f}: "
                    f"the file does not show whether {sign!r} marks decimals or thousands. Use one "
                    "decimal mark, and no thousands separator."
                )
            self.values[doubtful] = np.round(1000 * self.values[doubtful])
            note = (
                f"In {self.cell(i)} and any like it, {sign!r} was taken to mark thousands, making "
                f"{self.values[i]:.0f}: the other numbers have another decimal mark."
            )
        return note


def _is_varied_text(cells: Cells) -> bool:
    """Then it is quicker to read each cell than to look for those that repeat."""
    return is_string_dtype(some := cells.iloc[:2000]) and some.nunique() > 1000


class Labels(Column):
    """Numbers if it holds them, and NaN for anything else: a state may well be an array."""

    _is_useless = False

    def _read(self, cells: Cells) -> Floats:
        if self._is_useless:  # so time is not spent on the rest
            return np.full(len(cells), np.nan)
        codes, found = factorized(cells) if is_string_dtype(cells) else (slice(len(cells)), cells)
        values = np.append(np.asarray(pd.to_numeric(found, errors="coerce"), float), np.nan)
        self._is_useless = self.role in ("state", "action") and bool(np.isnan(values).all())
        return values[codes]


class Flags(Column):
    misfit = ""  # what is wrong with the first cell that is no flag

    def _read(self, cells: Cells) -> NDArray[np.int8]:
        codes, found = factorized(cells)
        flags = np.array([*map(_as_flag, found), EMPTY], np.int8)[codes]
        if not self.misfit and flags[i := (flags < EMPTY).argmax()] < EMPTY:
            self.misfit = f"{self.cell(i)} {unfit(cells.iloc[i], 'true, false, yes, no, 1 or 0')}"
        return flags


def _as_flag(found: object) -> int:
    """A date counts as a NUMBER."""
    text = str(found).strip().strip("[ ]").lower()
    if re.fullmatch(r"[01]([.,]0*)?(e\+?0+)?", text):
        return int(text[0])
    return _FLAG_WORDS.get(
        text, EMPTY if is_nothing(text) else NUMBER if text[0].isdigit() else TEXT
    )


class Hashes(Column):
    """Ids that are only compared with each other."""

    def _read(self, cells: Cells) -> Floats:
        if self.named:
            _require_digits(self, cells)
        return hashes(cells)


class Ids(Column):
    """As bytes, which take a fraction of the time and room of Python's strings."""

    def _read(self, cells: Cells) -> NDArray[np.bytes_]:
        if cells.dtype.kind == "S":
            ids = cells.to_numpy()
        else:
            _require_digits(self, cells)
            codes, names = spelt(cells)
            ids = np.array(names, f"S{min(max(map(len, names)), ID_BYTES) + 1}")[codes]
        sizes = np.strings.str_len(ids)
        self.require(sizes <= ID_BYTES, f"is over the limit of {ID_BYTES} bytes")
        ids = np.strings.strip(ids.astype(f"S{8 * (sizes.max() // 8 + 1)}"))
        self.require(ids != b"", "is empty")
        return ids

    def numbered(self) -> Ints:
        """A number for each id, in order of first mention."""
        words = self.values.view(np.uint64).reshape(len(self.values), -1).T
        found = pd.factorize(words[0])[0]
        for word in filter(np.ptp, words[1:]):
            codes, distinct = pd.factorize(word)
            found = pd.factorize(found * len(distinct) + codes)[0]
        return np.asarray(found)


def _require_digits(column: Column, cells: Cells) -> None:
    if cells.dtype.kind not in "iub" and not is_string_dtype(cells):
        codes, found = factorized(cells)
        lost = [isinstance(c, float | np.floating) and not abs(np.spacing(c)) <= 1 for c in found]
        column.require(
            ~np.array([*lost, False])[codes],
            "is an id that was saved as a float, and is too long to have kept its last digits. "
            "Save the ids as integers or as text.",
        )
