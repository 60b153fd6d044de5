"""A table of numbers that goes into a paper as it is, as LaTeX, Markdown or CSV."""

import csv
import io
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Literal

from warmsight.errors import UsageError
from warmsight.files import write_atomically

SUFFIXES = {"latex": ".tex", "markdown": ".md", "csv": ".csv"}
MISSING = "–"
CSV_DECIMALS = 6

_LATEX_ESCAPES = {
    **{sign: "\\" + sign for sign in "&%$#_{}"},
    **{sign: f"{{{sign}}}" for sign in "[]*`"},  # bare, these may be read as part of a command or a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    # pdfLaTeX reads accented Latin letters, but not the signs below.
    "−": "$-$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    **{
        letter: "$\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda") + "$"
        for letter in "αβγδεζηθικλμνξπρστυφχψω"
    },
    **{
        letter: "$\\" + unicodedata.name(letter).split()[-1].title().replace("Lamda", "Lambda") + "$"
        for letter in "ΓΔΘΛΞΠΣΦΨΩ"
    },
}


@dataclass(frozen=True)
class Column:
    """A column of numbers.

    Attributes:
        heading: Its own heading, such as `Night`.
        group: A heading that it shares with its neighbours, such as `LAMR %`.
        best: Which end is set in bold, if any.
        decimals: Digits after the point.
        signed: Whether positive numbers get a plus, as differences do.
    """

    heading: str
    group: str = ""
    best: Literal["lowest", "highest"] | None = None
    decimals: int = 2
    signed: bool = False

    @property
    def full_heading(self) -> str:
        """Group and heading in one, for formats with a single line of headings."""
        return ", ".join(filter(None, [self.group, self.heading]))

    def number(self, value: float) -> str:
        """`value` as this column prints it."""
        return f"{value:{'+' if self.signed else ''}z.{self.decimals}f}"


@dataclass(frozen=True)
class Cell:
    """A number in the unit that is printed (7.58 for 7.58%), with its interval. None or NaN is a dash."""

    value: float | None
    interval: tuple[float, float] | None = None

    @classmethod
    def percent(cls, fraction: float | None, interval: tuple[float, float] | None = None) -> "Cell":
        """A cell in percent, from fractions."""
        ends = None if interval is None else (100 * interval[0], 100 * interval[1])
        return cls(None if fraction is None else 100 * fraction, ends)

    @property
    def known_value(self) -> float | None:
        """The value, or None where it is NaN."""
        return None if self.value is None or math.isnan(self.value) else self.value


@dataclass(frozen=True)
class Row:
    """A named row.

    Attributes:
        name: Plain text; each format escapes it.
        cells: One for each column.
        section: Neighbouring rows with the same section stand under it, and have their own best.
        competes: False keeps a row from being the best, as suits a ceiling or a quoted figure.
    """

    name: str
    cells: Sequence[Cell]
    section: str = ""
    competes: bool = True


@dataclass(frozen=True)
class _PrintedCell:
    number: str
    interval: str
    is_best: bool


@dataclass(frozen=True)
class PaperTable:
    """Named rows of numbers under grouped headings. All text is plain, and is escaped for each format.

    Examples:
        >>> columns = [Column("Day", "LAMR", best="lowest"), Column("Night", "LAMR", best="lowest")]
        >>> rows = [Row("Ours", [Cell(7.9), Cell(6.95)]), Row("Theirs", [Cell(8.28), Cell(6.1)])]
        >>> print(PaperTable("Miss rates.", columns, rows).markdown())
        Miss rates.
        <BLANKLINE>
        | Method | LAMR, Day | LAMR, Night |
        | :----- | --------: | ----------: |
        | Ours   |  **7.90** |        6.95 |
        | Theirs |      8.28 |    **6.10** |
        <BLANKLINE>
    """

    caption: str
    columns: Sequence[Column]
    rows: Sequence[Row]
    row_heading: str = "Method"
    section_heading: str = "Section"  # only CSV needs it
    label: str = ""  # for LaTeX's \ref; it is not escaped

    def __post_init__(self) -> None:
        for row in self.rows:
            if len(row.cells) != len(self.columns):
                raise UsageError(f"{row.name} has {len(row.cells)} cells for {len(self.columns)} columns")

    def text(self, format: str) -> str:
        """The table as `latex`, `markdown` or `csv`."""
        writers = {"latex": self.latex, "markdown": self.markdown, "csv": self.csv}
        return writers[choose_format(format)]()

    def write(self, folder: Path, name: str = "table") -> list[Path]:
        """Write `name.tex`, `name.md` and `name.csv`, and give their paths. Hold the folder's lock."""
        paths = {format: folder / f"{name}{suffix}" for format, suffix in SUFFIXES.items()}
        for format, path in paths.items():
            write_atomically(path, self.text(format))
        return list(paths.values())

    def latex(self) -> str:
        """A `table` float for booktabs and graphicx. It shrinks if it is wider than the text."""
        lines = [
            r"% Needs \usepackage{booktabs,graphicx}",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_latex_text(self.caption)}}}",
            *([rf"\label{{{self.label}}}"] if self.label else []),
            r"\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{l{'c' * len(self.columns)}}}",
            r"\toprule",
            *self._latex_groups(),
            _latex_row(map(_latex_text, [self.row_heading, *(column.heading for column in self.columns)])),
        ]
        for section, rows in self._sections():
            lines.append(r"\midrule")
            if section:
                title = rf"\textit{{{_latex_text(section)}}}"
                lines.append(rf"\multicolumn{{{len(self.columns) + 1}}}{{l}}{{{title}}} \\")
            for name, cells in rows:
                lines += _latex_lines(name, cells)
        lines += [r"\bottomrule", r"\end{tabular}}", r"\end{table}"]
        return "\n".join(lines) + "\n"

    def markdown(self) -> str:
        """The caption, and a pipe table whose columns also line up as plain text."""
        headings = [self.row_heading, *(column.full_heading for column in self.columns)]
        grid = [[_markdown_text(heading) for heading in headings]]
        for section, rows in self._sections():
            if section:
                grid.append([f"*{_markdown_text(section)}*", *[""] * len(self.columns)])
            grid += [[_markdown_text(name), *map(_markdown_cell, cells)] for name, cells in rows]
        first, *widths = (max(3, *map(len, column)) for column in zip(*grid, strict=True))
        grid.insert(1, [":".ljust(first, "-"), *(":".rjust(width, "-") for width in widths)])
        padded = [[name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in grid]
        lines = [f"| {' | '.join(cells)} |" for cells in padded]
        return "\n".join([_markdown_text(self.caption), "", *lines]) + "\n"

    def csv(self) -> str:
        """One line of headings, then plain numbers. The ends of intervals get columns of their own."""
        table: list[tuple[str, list[str]]] = []  # a heading, and the fields under it
        if any(row.section for row in self.rows):
            table.append((self.section_heading, [_csv_text(row.section) for row in self.rows]))
        table.append((self.row_heading, [_csv_text(row.name) for row in self.rows]))
        for index, column in enumerate(self.columns):
            cells = [row.cells[index] for row in self.rows]
            table.append((column.full_heading, [_csv_number(cell.known_value) for cell in cells]))
            if any(cell.interval for cell in cells):
                for end, word in enumerate(["low", "high"]):
                    ends = [_csv_number(cell.interval[end]) if cell.interval else "" for cell in cells]
                    table.append((f"{column.full_heading}, {word}", ends))
        columns = [[_csv_text(heading), *fields] for heading, fields in table]
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(zip(*columns, strict=True))
        return text.getvalue()

    def _sections(self) -> Iterator[tuple[str, list[tuple[str, list[_PrintedCell]]]]]:
        """Each section's title, and its rows' names and printed cells."""
        for section, members in groupby(self.rows, lambda row: row.section):
            rows = list(members)
            columns = [_printed(column, index, rows) for index, column in enumerate(self.columns)]
            yield section, [(row.name, [cells[n] for cells in columns]) for n, row in enumerate(rows)]

    def _latex_groups(self) -> list[str]:
        headings, rules, start = [""], [], 2
        for group, members in groupby(column.group for column in self.columns):
            span = len(list(members))
            headings.append(rf"\multicolumn{{{span}}}{{c}}{{{_latex_text(group)}}}")
            if group:
                rules.append(rf"\cmidrule(lr){{{start}-{start + span - 1}}}")
            start += span
        return [_latex_row(headings), " ".join(rules)] if rules else []


def choose_format(name: str) -> str:
    """`latex`, `markdown` or `csv`, from that name or from its files' suffix."""
    for format, suffix in SUFFIXES.items():
        if name.lower() in (format, suffix[1:]):
            return format
    raise UsageError(f"there is no table format {name!r}; choose from {', '.join(SUFFIXES)}")


def _printed(column: Column, index: int, rows: list[Row]) -> list[_PrintedCell]:
    """Numbers that print the same are equally the best. A number without a rival is not."""
    values = [row.cells[index].known_value for row in rows]
    rivals = [value for row, value in zip(rows, values, strict=True) if row.competes and value is not None]
    best = None
    if column.best and len(rivals) > 1:
        best = column.number(min(rivals) if column.best == "lowest" else max(rivals))
    printed = []
    for row, value in zip(rows, values, strict=True):
        number = MISSING if value is None else column.number(value)
        ends = row.cells[index].interval
        interval = f"[{', '.join(map(column.number, ends))}]" if ends else ""
        printed.append(_PrintedCell(number, interval, row.competes and number == best))
    return printed


def _one_line(text: str) -> str:
    """Also with a question mark for each byte of a file's name that is not UTF-8."""
    composed = unicodedata.normalize("NFC", text.encode(errors="replace").decode())
    return re.sub(r"[\s\x00-\x1f\x7f]+", " ", composed).strip()


def _latex_text(text: str) -> str:
    escaped = "".join(_LATEX_ESCAPES.get(sign, sign) for sign in _one_line(text))
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens would become a dash


def _latex_row(cells: Iterator[str] | Sequence[str], end: str = r"\\") -> str:
    return f"{' & '.join(cells)} {end}"


def _latex_lines(name: str, cells: list[_PrintedCell]) -> list[str]:
    """Intervals stand in small type under their numbers, which keeps the table narrow."""
    numbers = [rf"\textbf{{{cell.number}}}" if cell.is_best else cell.number for cell in cells]
    first = [_latex_text(name), *map(_latex_signs, numbers)]
    if not any(cell.interval for cell in cells):
        return [_latex_row(first)]
    intervals = [rf"{{\scriptsize {_latex_signs(cell.interval)}}}" if cell.interval else "" for cell in cells]
    return [_latex_row(first, r"\\[-2pt]"), _latex_row(["", *intervals], r"\\[2pt]")]


def _latex_signs(numbers: str) -> str:
    return numbers.replace("-", "$-$").replace(MISSING, "--")


def _markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~])", r"\\\1", _one_line(text))


def _markdown_cell(cell: _PrintedCell) -> str:
    number = f"**{cell.number}**" if cell.is_best else cell.number
    return f"{number} {cell.interval}".strip()


def _csv_text(text: str) -> str:
    """A spreadsheet would run `=1+1` as a formula; after an apostrophe it is text."""
    text = _one_line(text)
    return f"'{text}" if text.startswith(("=", "+", "-", "@")) else text


def _csv_number(value: float | None) -> str:
    return "" if value is None else f"{value:z.{CSV_DECIMALS}f}".rstrip("0").rstrip(".")
