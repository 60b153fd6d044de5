import os
import re
import shutil
import subprocess

import pytest

HOSTILE = "_$a^$ <img src=x onerror=alert(1)>"
PLOTS = ("miss-rate", "miss-rate-bars", "precision-recall")
# The page forbids scripts, so a second page frames it and writes down what the browser made of it.
PROBE = """<iframe src="index.html" width="420"></iframe><pre></pre><script>onload = () => {
  const page = frames[0].document, images = [...page.images];
  document.querySelector("pre").textContent = `drawn ${images.filter(i => i.naturalWidth > 0).length}
    of ${images.length}; tables ${page.querySelectorAll("table").length};
    overflow ${page.documentElement.scrollWidth > page.documentElement.clientWidth};
    name ${page.querySelector("tbody tr:nth-child(2) td:nth-child(2)").textContent.length}`;
}</script>"""


@pytest.fixture
def report(street, cli, tmp_path):
    """One perfect result, and one with two misses and two false alarms."""
    images = street.images("test")
    good = street.write("good.jsonl", images)
    street.boxes |= {image: [300, 200, 340, 260] for image in images[-2:]}
    outcome = cli(
        "evaluate", street.root, good, street.write(f"{HOSTILE}.csv", images), "--report", tmp_path / "out"
    )
    assert outcome.status == 0, outcome.err
    return tmp_path / "out"


def test_the_page_stands_alone_and_plots_are_saved(report):
    page = (report / "index.html").read_text()
    assert [address[:11] for address in re.findall(r'(?:src|href)="([^"]*)', page)] == ["data:image/"] * 7
    assert "onerror=alert(1)&gt;" in page
    assert "<img src=x" not in page
    assert "11D: 80 px, never found" in page
    for name in PLOTS:
        assert (report / f"{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (report / f"{name}.png").read_bytes().startswith(b"\x89PNG")
    assert b"/Count 3" in (report / "miss-rate-panels.pdf").read_bytes()  # all, day and night
    assert "}\n\\label{tab:scores}\n" in (report / "score-table.tex").read_text()


def test_a_report_with_no_pictures_and_nobody_to_count(kaist, cli, tmp_path):
    file = kaist.write("found.kaist", kaist.images("set06"))
    shutil.rmtree(kaist.root / "images")
    assert cli("evaluate", kaist.root, file, "--protocol", "near", "--report", tmp_path / "out").status == 0
    page = (tmp_path / "out/index.html").read_text()
    assert "undefined" in page
    assert "no detections in any of the 2 night frames" in page
    assert "Worst" not in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_page_in_a_browser(report, tmp_path):
    alone = tmp_path / "alone"
    alone.mkdir()
    shutil.copy(report / "index.html", alone)
    (alone / "probe.html").write_text(PROBE)
    flags = [
        *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *("--disable-background-networking", "--disable-component-update", "--allow-file-access-from-files"),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    command = ["chromium", *flags, "--dump-dom", (alone / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    seen = " ".join(re.search("<pre>(.*?)</pre>", dom, re.DOTALL)[1].split())
    assert seen == f"drawn 7 of 7; tables 2; overflow false; name {len(HOSTILE)}"


def test_mistakes_are_shown_from_the_frames_that_are_there(kaist, cli, tmp_path):
    file = kaist.write("found.kaist", [])
    for image in kaist.images("set06"):
        image.unlink()
    outcome = cli("evaluate", kaist.root, file, "--no-intervals", "--report", tmp_path / "out")
    assert "left out" not in outcome.err
    assert (tmp_path / "out/index.html").read_text().count("px, never found</figcaption>") == 2
