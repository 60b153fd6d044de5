"""A study's tables, which go into a paper as they are."""

from itertools import product
from typing import cast

from warmsight.evaluation.comparison import METRICS, Comparison, Result
from warmsight.reports.paper_tables import MISSING, Cell, Column, PaperTable, Row
from warmsight.reports.score_table import METRICS as SHOWN
from warmsight.reports.tables import Table, label_caveats
from warmsight.study.arms import BLANK, PAPER_ARMS, TRUE_MASK, maps_title
from warmsight.study.findings import Findings
from warmsight.study.kaist import PUBLISHED_DETECTION, PUBLISHED_SALIENCY
from warmsight.study.seeds import MeanScores

SALIENCY_COLUMNS = {
    "f_beta": Column("F-measure", "All frames", "highest", decimals=3),
    "mae": Column("MAE", "All frames", "lowest", decimals=4),
    "f_beta_with_people": Column("F-measure", "With people", "highest", decimals=3),
    "mae_with_people": Column("MAE", "With people", "lowest", decimals=4),
}
DECIMALS = 1  # of percentages; the intervals are points wide
TABLE_NAMES = ("saliency", "detection", "differences", "seeds")


def study_tables(findings: Findings) -> dict[str, PaperTable]:
    """Those of `TABLE_NAMES` that the study has something for."""
    tables = {"saliency": _saliency_table(findings)} if findings.saliency else {}
    tables["detection"] = _detection_table(findings)
    if len(findings.design.arms) > 1:
        tables["differences"] = _difference_table(findings)
    if len(findings.design.seeds) > 1:
        tables["seeds"] = _seed_table(findings)
    return tables


def interval_note(findings: Findings) -> str:
    """A sentence on what the detectors' intervals cover."""
    if (count := len(findings.design.seeds)) > 1:
        return (
            f"Each figure is the mean of {count} detectors with different seeds. "
            "Its 95% interval covers the choice of test frames and the luck of the detector's training."
        )
    return (
        "The 95% intervals cover the choice of test frames. "
        "They leave out the luck of training, since each detector was trained once."
    )


def published_tables() -> list[PaperTable]:
    """The paper's Tables 1 and 2."""
    saliency = [Row(maps_title(maps), list(map(Cell, row))) for maps, row in PUBLISHED_SALIENCY.items()]
    detection = [Row(arm.title, list(map(Cell, PUBLISHED_DETECTION[arm.name]))) for arm in PAPER_ARMS]
    saliency_columns = [Column(name, decimals=4) for name in ("F-measure", "MAE")]
    columns = [Column(time, metric, decimals=1) for metric in ("LAMR", "mAP") for time in ("Day", "Night")]
    return [
        PaperTable("The paper's Table 1, on its own KAIST masks.", saliency_columns, saliency, "Maps"),
        PaperTable("The paper's Table 2, on KAIST, in %.", columns, detection, "Input"),
    ]


def as_text_table(table: PaperTable) -> Table:
    """For the terminal and the page."""
    has_sections = any(row.section for row in table.rows)
    names = [table.section_heading] * has_sections + [table.row_heading]
    rows = [
        [*[row.section] * has_sections, row.name, *map(_cell_text, table.columns, row.cells)]
        for row in table.rows
    ]
    return Table(
        table.caption, [*names, *(column.full_heading for column in table.columns)], rows, len(names)
    )


def _cell_text(column: Column, cell: Cell) -> str:
    if cell.known_value is None:
        return MISSING
    interval = f" [{', '.join(map(column.number, cell.interval))}]" if cell.interval else ""
    return column.number(cell.known_value) + interval


def _saliency_table(findings: Findings) -> PaperTable:
    rows = [
        Row(
            maps_title(maps),
            [Cell(figures[key], figures[f"{key}_interval"]) for key in SALIENCY_COLUMNS],
            competes=maps != BLANK,
        )
        for maps, figures in findings.saliency.items()
    ]
    against = ", scored against model-labelled masks" if findings.model_labelled_masks else ""
    caption = (
        f"Saliency on {len(findings.splits.mask_test):,} test frames of {findings.splits.name}{against}: "
        "maximum F-measure (β squared = 0.3) and mean absolute error (MAE), with 95% intervals over frames. "
        "Boxed people whom a mask leaves out are not scored."
    )
    return PaperTable(caption, list(SALIENCY_COLUMNS.values()), rows, "Maps")


def _detection_table(findings: Findings) -> PaperTable:
    keys = _metrics_and_conditions(findings)
    columns = [Column(_heading(name), SHOWN[key].heading, SHOWN[key].best, DECIMALS) for key, name in keys]

    def cell(result: Result, metric: str, condition: str) -> Cell:
        if condition not in result.scores:
            return Cell(None)
        return Cell.percent(getattr(result[condition], metric), result.intervals[condition][metric])

    rows = [
        Row(result.name, [cell(result, *key) for key in keys], name, competes=arm.maps != TRUE_MASK)
        for name, comparison in findings.comparisons.items()
        for arm, result in zip(findings.design.arms, comparison.results, strict=True)
    ]
    sentences = [
        "Log-average miss rate (LAMR; lower is better) and AP50, the paper's mAP, in %.",
        interval_note(findings),
        *(_test_note(name, comparison) for name, comparison in findings.comparisons.items()),
    ]
    if TRUE_MASK in findings.design.maps:
        sentences.append("The true mask is made from the test labels, and so is a ceiling, not a method.")
    return PaperTable(" ".join(sentences), columns, rows, "Input", "Test set")


def _difference_table(findings: Findings) -> PaperTable:
    keys = _metrics_and_conditions(findings)
    columns = [Column(_heading(name), SHOWN[key].heading, None, DECIMALS, signed=True) for key, name in keys]

    def cell(comparison: Comparison, result: Result, metric: str, condition: str) -> Cell:
        if condition not in result.scores:
            return Cell(None)
        interval = result.intervals[condition][f"{metric}_difference"]
        return Cell.percent(comparison.difference(result, condition, metric), interval)

    rows = [
        Row(result.name, [cell(comparison, result, *key) for key in keys], name)
        for name, comparison in findings.comparisons.items()
        for result in comparison.results[1:]
    ]
    caption = (
        f"Difference from {findings.design.arms[0].title}, in points, paired by test frame and by seed. "
        f"A LAMR below zero is better. {interval_note(findings)}"
    )
    return PaperTable(caption, columns, rows, "Input", "Test set")


def _seed_table(findings: Findings) -> PaperTable:
    columns = [
        Column(f"Seed {seed}", SHOWN[metric].heading, decimals=DECIMALS)
        for metric, seed in product(METRICS, findings.design.seeds)
    ]
    rows = []
    for name, comparison in findings.comparisons.items():
        for result in comparison.results:
            scores = cast(MeanScores, result["all"])
            cells = [Cell.percent(value) for metric in METRICS for value in scores.by_seed(metric)]
            rows.append(Row(result.name, cells, name))
    return PaperTable(
        "Each detector by itself, on all test frames, in %.", columns, rows, "Input", "Test set"
    )


def _metrics_and_conditions(findings: Findings) -> list[tuple[str, str]]:
    conditions = (name for comparison in findings.comparisons.values() for name in comparison.conditions)
    return list(product(METRICS, dict.fromkeys(conditions)))


def _heading(condition: str) -> str:
    return condition[:1].upper() + condition[1:]


def _test_note(name: str, comparison: Comparison) -> str:
    counted = (
        f"The {len(comparison.samples):,} frames of {name} are scored on {comparison.protocol.description}."
    )
    return " ".join([counted, *label_caveats(comparison)])
