import numpy as np
import pytest

from warmsight import InputError
from warmsight.frames.stills import read_pages


@pytest.fixture(scope="module")
def celsius(scene):
    return (scene[::3, ::4] / 8 - 5 + np.random.default_rng(0).normal(0, 0.05, (40, 40))).round(2)


def lines(table, separator=",", cell="{:.2f}".format):
    return [separator.join(map(cell, row)) for row in table]


def with_comma(value):
    return f"{value:.2f}".replace(".", ",")


def read(text_lines, folder, encoding="utf-8", end="\n"):
    (folder / "a.csv").write_bytes(end.join(text_lines).encode(encoding))
    return np.array(list(read_pages(folder / "a.csv")))


FORMS = {
    "commas": lines,
    "spaces": lambda table: lines(table, " ", "{:9.3e}".format),
    "commas and spaces": lambda table: lines(table, ", "),
    "tabs and decimal commas": lambda table: lines(table, "\t", with_comma),
    "spaces and decimal commas": lambda table: lines(table, " ", with_comma),
    "a semicolon at the end": lambda table: [line + ";" for line in lines(table, ";", with_comma)],
    "quoted decimal commas": lambda table: lines(table, ",", lambda value: f'"{with_comma(value)}"'),
    "units": lambda table: lines(table, ";", "{:.2f} °C".format),
    "settings above": lambda table: [
        "File:,C:\\a.jpg",
        "",
        "Emissivity = 0.95" + "," * 39,
        "40,40",
        *lines(table),
    ],
    "a summary below": lambda table: [*lines(table), "", "Max,26.1"],
    "empty rows": lambda table: [*lines(table[:20]), "," * 39, "", *lines(table[20:]), ""],
    "a label in the first cell": lambda table: [
        "Frame 1," + lines(table)[0],
        *("," + each for each in lines(table[1:])),
    ],
    "numbered rows and columns": lambda table: [
        "," + ",".join(map(str, range(40))),
        *(f"{index},{line}" for index, line in enumerate(lines(table))),
    ],
    "a row of units": lambda table: [",".join("-" * 40), *lines(table)],
    "a column of remarks": lambda table: [line + ",checked" for line in lines(table)],
    "named columns": lambda table: [",".join(f"V{index}" for index in range(40)), *lines(table)],
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_gives_the_same_temperatures(form, celsius, tmp_path):
    assert read(FORMS[form](celsius), tmp_path) == pytest.approx(celsius[None], abs=0.006)


@pytest.mark.parametrize(("encoding", "end"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\r\n"), ("cp1252", "\r")])
def test_windows_text_is_read(encoding, end, celsius, tmp_path):
    assert read(FORMS["units"](celsius), tmp_path, encoding, end) == pytest.approx(celsius[None], abs=0.006)


@pytest.mark.parametrize("between", ["", "Frame 2"])
def test_frames_may_follow_each_other(between, celsius, tmp_path):
    frames = read([*lines(celsius), between, *lines(celsius + 1)], tmp_path)
    assert frames == pytest.approx(np.stack([celsius, celsius + 1]), abs=0.006)


@pytest.mark.parametrize("time", ["", "12:00:01,", "1700000000.5,"])
@pytest.mark.parametrize("count", [1, 30])
def test_a_loggers_lines_are_whole_frames(time, count, celsius, tmp_path):
    frame = celsius[10:34, :32]
    frames = read([time + line for line in lines([frame.ravel()] * count)], tmp_path)
    assert frames == pytest.approx(np.stack([frame] * count), abs=0.006)


def test_missing_values_are_nan(celsius, tmp_path):
    text = lines(celsius)
    text[5] = ",NaN,N/A," + text[5].split(",", 3)[3]
    assert np.argwhere(np.isnan(read(text, tmp_path)[0])).tolist() == [[5, 0], [5, 1], [5, 2]]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: [*text[:7], text[7].rsplit(",", 1)[0], *text[8:]], "line 8: this row has 39 values"),
        (lambda text: [*text[:7], text[7] + ",1.5", *text[8:]], "line 8: this row has 41 values"),
        (lambda text: [*text, "1.5,2.5,3"], "line 41: this row has 3 values"),
        (lambda text: [*text[:7], text[7] + "x", *text[8:]], "line 8: .* in column 40 is not a number"),
        (lambda text: ["x" + text[0], *text[1:]], "line 1: .* in column 1 is not a number"),
        (lambda text: [*text, "Frame 2", *text[:15]], "line 42: the last frame has 15 rows"),
        (lambda text: [line.replace(".", ",") for line in text], "export it with semicolons"),
        (lambda text: ["x,y,temperature", *["1,2,20.5"] * 99], "not a table of temperatures"),
    ],
)
def test_a_wrong_table_is_refused_with_the_cause(change, message, celsius, tmp_path):
    with pytest.raises(InputError, match=message):
        read(change(lines(celsius)), tmp_path)
