"""Tables and figures that go into a paper."""

import csv
import json
import math

import numpy as np
import pytest

import warmsight
from warmsight.errors import UsageError
from warmsight.evaluation.comparison import compare
from warmsight.reports.page import save_figure
from warmsight.reports.paper_tables import Cell, Column, PaperTable, Row
from warmsight.reports.score_plots import bar_figure, miss_rate_figure, precision_figure
from warmsight.reports.score_table import score_table

TABLE = PaperTable(
    "In %.",
    [
        Column("Day", "LAMR", "lowest"),
        Column("Night", "LAMR", "lowest"),
        Column("Gain", decimals=1, signed=True),
    ],
    [
        Row("A", [Cell(7.581, (6.1, 9.214)), Cell(5), Cell(None)]),
        Row("B", [Cell(7.584), Cell(4.5), Cell(-1.26)]),
        Row("Ceiling", [Cell(1), Cell(math.nan), Cell(-0.01)], competes=False),
    ],
)


def test_latex():
    assert TABLE.latex().split("\\toprule\n")[1].split("\\bottomrule")[0].splitlines() == [
        r" & \multicolumn{2}{c}{LAMR} & \multicolumn{1}{c}{} \\",
        r"\cmidrule(lr){2-3}",
        r"Method & Day & Night & Gain \\",
        r"\midrule",
        r"A & \textbf{7.58} & 5.00 & -- \\[-2pt]",
        r" & {\scriptsize [6.10, 9.21]} &  &  \\[2pt]",
        r"B & \textbf{7.58} & \textbf{4.50} & $-$1.3 \\",
        r"Ceiling & 1.00 & -- & +0.0 \\",
    ]


def test_markdown():
    assert TABLE.markdown().splitlines()[2:] == [
        "| Method  |             LAMR, Day | LAMR, Night | Gain |",
        "| :------ | --------------------: | ----------: | ---: |",
        "| A       | **7.58** [6.10, 9.21] |        5.00 |    – |",
        "| B       |              **7.58** |    **4.50** | -1.3 |",
        "| Ceiling |                  1.00 |           – | +0.0 |",
    ]


def test_csv():
    assert list(csv.reader(TABLE.csv().splitlines())) == [
        ["Method", "LAMR, Day", "LAMR, Day, low", "LAMR, Day, high", "LAMR, Night", "Gain"],
        ["A", "7.581", "6.1", "9.214", "5", ""],
        ["B", "7.584", "", "", "4.5", "-1.26"],
        ["Ceiling", "1", "", "", "", "-0.01"],
    ]


@pytest.mark.parametrize(
    ("name", "latex", "markdown", "spreadsheet"),
    [
        ("a_b & 5%", r"a\_b \& 5\%", r"a\_b \& 5%", "a_b & 5%"),
        ("[x] *y", "{[}x{]} {*}y", r"\[x\] \*y", "[x] *y"),
        (r"\input{a}", r"\textbackslash{}input\{a\}", r"\\input{a}", r"\input{a}"),
        ("<b>|", r"\textless{}b\textgreater{}\textbar{}", r"\<b\>\|", "<b>|"),
        ("Mu\u0308ller λ Δ", r"Müller $\lambda$ $\Delta$", "Müller λ Δ", "Müller λ Δ"),
        ("=1+1\n\nb--c", "=1+1 b-{}-c", "=1+1 b--c", "'=1+1 b--c"),
        ("caf\udce9", "caf?", "caf?", "caf?"),
    ],
)
def test_names_stay_text(name, latex, markdown, spreadsheet):
    table = PaperTable("", [Column("AP")], [Row(name, [Cell(1)])])
    assert f"\n{latex} & 1.00" in table.latex()
    assert f"\n| {markdown} " in table.markdown()
    assert list(csv.reader(table.csv().splitlines()))[1] == [spreadsheet, "1"]


def test_each_section_has_its_own_best():
    rows = [Row("x", [Cell(value)], section) for section, value in zip("aabbc", range(5), strict=True)]
    lines = PaperTable("", [Column("AP", best="highest")], rows).markdown().splitlines()
    assert [line.split("|")[2].strip() for line in lines if "**" in line] == ["**1.00**", "**3.00**"]


def test_a_row_must_fill_the_columns():
    with pytest.raises(UsageError, match="x has 0 cells for 1 columns"):
        PaperTable("", [Column("AP")], [Row("x", [])])


@pytest.fixture
def results(kaist):
    """The first finds everyone; the second, nobody at night."""
    day = kaist.images("set06")
    return kaist.write("lr=0.1.kaist", day + kaist.images("set09")), kaist.write("day.kaist", day)


def test_named_results_under_protocols_side_by_side(kaist, results, cli):
    options = ["--protocol", "reasonable,near", "--protocol", "all", "--metric", "lamr", "--table", "csv"]
    outcome = cli("evaluate", kaist.root, results[0], f"Ours, k=2={results[1]}", *options)
    header, *rows = csv.reader(outcome.out.splitlines())
    assert header[1:5] == [
        *(f"Reasonable LAMR, {each}" for each in ("All", "Day", "Night")),
        "Near LAMR, All",
    ]
    assert rows == [
        ["lr=0.1", "0", "0", "0", "", "", "", "0", "0", "0"],
        ["Ours, k=2", "33.333333", "0", "100", "", "", "", "33.333333", "0", "100"],
    ]


def test_the_report_holds_the_printed_table_and_each_protocols_plots(kaist, results, cli, tmp_path):
    out = tmp_path / "out"
    options = ["--protocol", "reasonable,medium", "--table", "latex", "--report", out, "--intervals"]
    printed = cli("evaluate", kaist.root, *results, *options).out
    assert printed == (out / "score-table.tex").read_text()
    assert r"\textit{Medium}" in printed
    assert r"{\scriptsize [100.00, 100.00]}" in printed
    assert "| *Medium* " in (out / "score-table.md").read_text()
    assert (out / "score-table.csv").read_text().startswith("Protocol,Method,")
    assert (out / "miss-rate-medium.pdf").exists()
    assert "Plots, protocol medium" in (out / "index.html").read_text()


def test_json_has_a_line_for_each_protocol_as_if_it_were_alone(kaist, results, cli):
    def lines(protocols):
        outcome = cli(
            "evaluate", kaist.root, results[1], "--protocol", protocols, "--min-height", 60, "--json"
        )
        return list(map(json.loads, outcome.out.splitlines()))

    assert lines("all,medium") == lines("all") + lines("medium")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--table", "word"], "choose from latex, markdown, csv"),
        (["--table", "csv", "--json"], "not both"),
        (["--table", "csv", "--metric", "f1"], "no metric 'f1'"),
        (["--metric", "lamr"], "add --table or --report"),
        (["--protocol", "all,nearby"], "no protocol 'nearby'"),
        (["a=x.txt", "a=y.txt"], "two results are called a"),
        (["a=absent.txt"], "there is no result file absent.txt"),
        (["a=", "x.txt"], "without spaces"),
    ],
)
def test_wrong_calls(kaist, cli, arguments, message):
    outcome = cli("evaluate", kaist.root, *arguments)
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err


def test_the_reports_table_never_replaces_a_result_file(kaist, cli):
    file = kaist.write("score-table.csv", kaist.images("set06"))
    before = file.read_bytes()
    assert cli("evaluate", kaist.root, file, "--report", file.parent).status == 2
    assert file.read_bytes() == before


def test_a_table_needs_comparisons_that_fit(kaist, results):
    first, second = (warmsight.evaluate(kaist.root, file) for file in results)
    with pytest.raises(UsageError, match="the same results"):
        score_table([first, second])
    with pytest.raises(UsageError, match="intervals=True"):
        score_table(first, intervals=True)


@pytest.mark.parametrize("draw", [miss_rate_figure, precision_figure, bar_figure])
def test_figures_of_seven_results(sample, found, tmp_path, draw):
    person = [100, 100, 140, 200]
    samples = [sample([person], conditions=(condition,)) for condition in ("day", "night") * 8]
    detections = {
        f"Finds {hits} of the people, and has a long name": [
            found([[*person, 0.5]] * (n < hits)) for n in range(16)
        ]
        for hits in (6, 14, 2, 10, 4, 12, 8)
    }
    figure = draw(compare(samples, detections, intervals=False))
    save_figure(figure, tmp_path, "plot")
    pdf = (tmp_path / "plot.pdf").read_bytes()
    assert (b"/FontFile2" in pdf, b"/Type3" in pdf) == (True, False)

    figure.draw_without_rendering()
    for legend in figure.legends or [axes.get_legend() for axes in figure.axes]:
        order = [int(text.get_text().split("Finds")[1].split()[0]) for text in legend.get_texts()]
        assert order == [14, 12, 10, 8, 6, 4, 2]
        box = legend.get_window_extent()
        assert not any(box.overlaps(axes.bbox) for axes in figure.axes)
        assert np.all(box.min >= 0) and np.all(box.max <= figure.bbox.max)
