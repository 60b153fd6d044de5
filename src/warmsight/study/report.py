"""The study's page, tables, figures and JSON."""

import json
from pathlib import Path

import yaml

from warmsight.files import write_atomically
from warmsight.reports.page import save_figure, write_page
from warmsight.reports.paper_tables import SUFFIXES
from warmsight.reports.score_plots import bar_figure, miss_rate_figure
from warmsight.study.arms import NETWORKS
from warmsight.study.example_figures import example_figures
from warmsight.study.findings import Findings
from warmsight.study.plan import Plan
from warmsight.study.tables import TABLE_NAMES, as_text_table, interval_note, published_tables, study_tables


def write_report(findings: Findings, plan: Plan) -> Path:
    """Write `results.json`, `index.html`, `tables/` and `figures/` in the study. Gives the page's path."""
    root, design = plan.root, findings.design
    write_atomically(root / "results.json", json.dumps(findings.as_dict(), indent=2) + "\n")
    tables = study_tables(findings)
    for name in TABLE_NAMES:
        if name in tables:
            tables[name].write(root / "tables", name)
        else:  # one from a run with other arms or seeds would be taken for this run's
            for suffix in SUFFIXES.values():
                (root / "tables" / f"{name}{suffix}").unlink(missing_ok=True)

    folder = root / "figures"
    inputs, detections = example_figures(plan)
    plots = {}
    for name, comparison in findings.comparisons.items():
        ending = "" if name == findings.splits.name else f"-{name}"
        bars = save_figure(bar_figure(comparison), folder, f"figure-5{ending}")
        curves = save_figure(miss_rate_figure(comparison), folder, f"figure-6{ending}")
        plots[name] = (bars, curves)
    page = root / "index.html"
    write_page(
        page,
        Path(__file__).with_name("templates") / "study.html",
        title=f"Saliency study on {findings.splits.name}, preset {design.preset}",
        findings=findings,
        has_networks=any(maps in NETWORKS for maps in design.maps),
        interval_note=interval_note(findings),
        tables={name: as_text_table(table) for name, table in tables.items()},
        published=[as_text_table(table) for table in published_tables()],
        inputs=save_figure(inputs, folder, "figure-2"),
        detections=save_figure(detections, folder, "figure-7"),
        plots=plots,
        settings=yaml.safe_dump(design.as_dict(), sort_keys=False, default_flow_style=None),
    )
    return page
