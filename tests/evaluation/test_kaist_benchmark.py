"""The published figures, from the detectors' own result files."""

import random
import tarfile

import pytest

import warmsight
from warmsight.evaluation.result_loading import load_results
from warmsight.evaluation.scoring import score

PUBLISHED = {
    "MLPD_result.txt": ["7.58", "7.95", "6.95"],
    "MLPD_result.json": ["7.58", "7.95", "6.95"],
    "MBNet_result.txt": ["8.13", "8.28", "7.86"],
    "MSDS-RCNN_result.txt": ["11.34", "10.53", "12.94"],
}


def miss_rates(result):
    return [f"{100 * result[condition].lamr:.2f}" for condition in ("all", "day", "night")]


@pytest.fixture(scope="module")
def labels(data):
    return warmsight.load_dataset(data / "kaist/test-labels.json", "test")


@pytest.fixture
def edited(data, tmp_path):
    def write(name, edit):
        rows = [line.split(",") for line in (data / "kaist/results" / name).read_text().split()]
        (tmp_path / name).write_text("".join(",".join(map(str, row)) + "\n" for row in edit(rows)))
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", ["test-labels.json", "test-labels-bbgt.tar.gz", "all-labels-xml.tar.xz"])
def test_published_miss_rates_from_each_form_of_labels(data, tmp_path, form):
    labels = data / "kaist" / form
    if ".tar" in form:
        with tarfile.open(labels) as archive:
            for member in archive:
                if member.isfile() and member.name[-6:-4] in ("19", "39", "59", "79", "99"):
                    archive.extract(member, tmp_path, filter="data")
        labels = tmp_path
    comparison = warmsight.evaluate(
        labels, [data / "kaist/results" / name for name in PUBLISHED], intervals=False
    )
    assert [miss_rates(result) for result in comparison.results] == list(PUBLISHED.values())
    assert (comparison.protocol.name, comparison.notes) == ("reasonable", [])


@pytest.mark.parametrize("name", [name for name in PUBLISHED if name.endswith(".txt")])
def test_shuffled_lines(labels, edited, name):
    shuffled = edited(name, lambda rows: random.Random(0).sample(rows, len(rows)))
    assert miss_rates(warmsight.evaluate(labels, shuffled).results[0]) == PUBLISHED[name]


def test_frames_without_detections_keep_their_people(labels, edited):
    cut = edited("MLPD_result.txt", lambda rows: [row for row in rows if float(row[5]) >= 0.9])
    comparison = warmsight.evaluate(labels, cut)
    assert (miss_rates(comparison.results[0])[0], comparison.notes) == ("23.99", [])


def test_frames_given_by_name(data, labels):
    comparison = warmsight.evaluate(labels, data / "kaist/results/TC-Det_result.json")
    assert (comparison.results[0]["all"].detections, comparison.notes) == (12327, [])
    assert comparison.results[0]["night"].lamr < 0.15


@pytest.mark.parametrize(
    ("renumber", "note"),
    [
        (lambda frame: frame + 1, "one off:"),
        (lambda frame: frame - 1, "one off:"),
        (lambda frame: frame - (frame > 1900), "one off from about set10/V001"),
        (lambda frame: frame - 1455, "no detections in any of the 797 night frames"),
        (lambda frame: frame - 1455, "check that they are for these very frames"),
    ],
)
def test_misnumbered_frames_get_a_note(labels, edited, renumber, note):
    def edit(rows):
        return [[frame, *row[1:]] for row in rows if (frame := renumber(int(row[0]))) > 0]

    assert note in " ".join(warmsight.evaluate(labels, edited("MBNet_result.txt", edit)).notes)


@pytest.mark.parametrize("restart", [0, 1455])
def test_night_alone_from_a_whole_file_or_one_that_restarts(data, edited, scored, restart):
    file = edited(
        "MLPD_result.txt", lambda rows: [[int(r[0]) - restart, *r[1:]] for r in rows if int(r[0]) > restart]
    )
    result, _ = scored(data / "kaist/test-labels.json", file, "--split", "test-night")
    assert result["night"]["lamr"] == pytest.approx(0.0695, abs=5e-5)


@pytest.mark.parametrize("name", ["MLPD_result.json", "MSDS-RCNN_result.txt", "TC-Det_result.json"])
def test_coco_ap_equals_pycocotools(data, labels, pycocotools_ap, name):
    detections = load_results(data / "kaist/results" / name, labels)[0]
    ours = warmsight.evaluate(labels, {name: detections}, protocol="all").results[0]["all"].coco_ap
    assert ours == pytest.approx(pycocotools_ap(labels.samples, detections), abs=1e-4)


@pytest.mark.parametrize("name", ["MLPD_result.txt", "MLPD_result.json", "TC-Det_result.json"])
def test_published_results_on_a_small_copy(data, labels, name):
    file = data / "kaist/results" / name
    small = warmsight.evaluate(data / "kaist/sample", file)
    found = load_results(file, labels)[0]
    expected = score(small.samples, [found[sample.image_id] for sample in small.samples], "reasonable")
    assert (small.results[0]["all"].lamr, small.results[0]["all"].ap50) == (expected.lamr, expected.ap50)
    assert ["(24 frames here)" in note for note in small.notes] == [True]


def test_a_part_of_the_frames_is_not_called_misnumbered(labels, edited):
    part = edited("MBNet_result.txt", lambda rows: [row for row in rows if int(row[0]) % 40 == 0])
    assert ["run on a part" in note for note in warmsight.evaluate(labels, part).notes] == [True]
