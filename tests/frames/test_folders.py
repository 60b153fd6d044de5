import cv2
import numpy as np
import pytest

from warmsight.frames.notices import MAX_NAMED
from warmsight.frames.sources import find_sources


def test_labels_results_and_notes_are_not_pictures(counts, tmp_path):
    rng = np.random.default_rng(0)
    cv2.imwrite(str(tmp_path / "a.png"), counts)
    np.savetxt(tmp_path / "boxes.txt", rng.random((90, 5)))
    np.savetxt(tmp_path / "outline.txt", np.append(0, rng.random(800))[None])
    np.savetxt(tmp_path / "poses.txt", np.hstack([np.zeros((30, 1)), rng.random((30, 55))]))
    np.savetxt(tmp_path / "flight.csv", rng.random(50) * 900 + rng.random((60, 50)), delimiter=",")
    np.savez(tmp_path / "calibration.npz", matrix=np.eye(3))
    rng.normal(0, 1, 9000).astype(np.float32).tofile(tmp_path / "weights.bin")
    for name in ("README", "README.md", "notes.txt", "people.jsonl", "people.csv.progress", "log.dat"):
        (tmp_path / name).write_text("Frames of the gate, 1 to 40, at night.\n" * 200)
    (tmp_path / "a.png.bak").write_bytes((tmp_path / "a.png").read_bytes())
    assert [source.name for source in find_sources([tmp_path])] == [str(tmp_path / "a.png")]


def test_pictures_are_found_by_their_content(counts, tmp_path):
    np.savetxt(tmp_path / "a.txt", counts / 100, "%.2f")
    np.savez(tmp_path / "b.npz", counts)
    (tmp_path / "c").write_bytes(cv2.imencode(".png", counts)[1])
    (tmp_path / "d.snapshot").write_bytes(cv2.imencode(".tif", counts)[1])
    assert [source.kind for source in find_sources([tmp_path])] == ["stills"] * 4


def test_what_is_not_read_is_named_and_counted(cli, scene, counts, tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), scene)
    (tmp_path / "b.IS2").write_bytes(b"PK\3\4")
    (tmp_path / "c.seq").write_bytes(b"\xed\xfe\0\0N\0o\0")
    (tmp_path / "d.jpg").write_bytes(b"\0\0\0\x18ftypheic")
    counts.tofile(tmp_path / "e.bin")
    outcome = cli("detect", tmp_path, "--threads", 1)
    assert (outcome.status, len(outcome.out.splitlines())) == (1, 1)
    for message in (
        "Fluke",
        "SmartView",
        "NorPix",
        "convert it",
        "e.bin: a headerless dump",
        "sources failed: 4",
    ):
        assert message in outcome.err
    assert "damaged" not in outcome.err


@pytest.mark.parametrize(("name", "advice"), [("a.xlsx", "as CSV"), ("a.pkl", "as .npy")])
def test_a_named_file_of_a_known_format_gets_the_way_to_export_it(name, advice, cli, tmp_path):
    (tmp_path / name).write_bytes(b"content")
    outcome = cli("detect", tmp_path / name)
    assert outcome.status == 1
    assert advice in outcome.err


def test_detect_says_once_for_each_source_how_it_was_read(cli, scene, counts, tmp_path):
    cv2.imwrite(str(tmp_path / "grey.png"), scene)
    cv2.imwrite(str(tmp_path / "black-hot.png"), 255 - scene)
    np.save(tmp_path / "stack.npy", [counts] * 5)
    said = cli("detect", tmp_path, "--threads", 1, "--input-size", 64).err
    assert "grey.png" not in said
    assert said.count("black-hot.png: inverted") == said.count("stack.npy: read as raw counts") == 1


def test_many_files_that_are_read_alike_are_counted(cli, counts, tmp_path):
    for index in range(MAX_NAMED + 3):
        np.save(tmp_path / f"{index}.npy", counts)
    said = cli("detect", tmp_path, "--threads", 1, "--input-size", 64).err
    assert said.count(".npy: read as raw counts") == MAX_NAMED
    assert "3 more files: read as raw counts" in said
