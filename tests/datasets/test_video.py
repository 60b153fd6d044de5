"""Sequences as data sets: MOT folders, and MOT text or CVAT's XML beside a video."""

import pickle
from dataclasses import replace

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warmsight.datasets import load_dataset, pixels, read_frame, read_samples
from warmsight.datasets.checks import check_dataset
from warmsight.datasets.writing import write_dataset
from warmsight.errors import InputError, WarmsightError

FRAMES = 12


def picture(place):
    """A warm patch, whose column tells the frame."""
    grey = np.full((48, 64), 30, np.uint8)
    grey[10:30, 4 * place : 4 * place + 6] = 220
    return grey


def film(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream("ffv1", 10, width=64, height=48, pix_fmt="gray")
        for place in range(FRAMES):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture(place), "gray")))
        container.mux(stream.encode())
    return path


@pytest.fixture
def clips(scene):
    for name in ("train/gate", "val/yard"):
        film(scene.root / f"{name}.mkv")
        scene.put(scene.root / f"{name}.gt.txt", "2,1,4,10,6,20,1,1,1\n3,1,8,10,6,20,1,1,0.3\n")
    return scene.root


@pytest.fixture
def decoded(monkeypatch):
    """The place of each frame that was decoded."""
    places, read_frames = [], pixels.read_frames

    def counted(*arguments):
        for frame in read_frames(*arguments):
            places.append(frame.index)
            yield frame

    monkeypatch.setattr(pixels, "read_frames", counted)
    return places


@pytest.mark.parametrize("given", ["", "val", "val/yard.mkv", "val/yard.gt.txt"])
def test_every_frame_of_a_video_is_a_sample(clips, given):
    samples = load_dataset(clips / given, "val").samples
    assert [sample.place for sample in samples] == list(range(FRAMES))
    second, third = samples[1:3]
    assert (second.name, second.size, second.boxes.tolist()) == ("yard/000002", (64, 48), [[4, 10, 10, 30]])
    assert (second.sequence.endswith("yard"), third.occlusion.tolist()) == (True, [2])


def test_frames_in_any_order_decode_each_video_once(clips, decoded):
    samples = pickle.loads(pickle.dumps(load_dataset(clips).samples))
    for index in np.random.default_rng(0).permutation(2 * len(samples)) % len(samples):
        np.testing.assert_array_equal(read_frame(samples[index]), picture(samples[index].place))
    assert len(decoded) == 2 * FRAMES


def test_one_pass_stops_at_the_last_frame_that_is_wanted(clips, decoded):
    samples = load_dataset(clips, "val").samples
    frames = dict(read_samples([samples[5], samples[2]]))
    assert all(np.array_equal(grey, picture(sample.place)) for sample, grey in frames.items())
    assert (len(frames), decoded) == (2, [0, 1, 2, 3, 4, 5])


def test_a_copy_holds_the_right_frames(clips, tmp_path):
    dataset = load_dataset(clips, "val")
    write_dataset(replace(dataset, samples=dataset.samples[::-5]), tmp_path / "copy", "yolo")
    for sample in load_dataset(tmp_path / "copy"):
        np.testing.assert_array_equal(read_frame(sample), picture(int(sample.name[-6:]) - 1))
    assert len(list((tmp_path / "copy").rglob("*.png"))) == 3


def test_one_video_in_two_splits_is_found(clips):
    (clips / "val/yard.mkv").write_bytes((clips / "train/gate.mkv").read_bytes())
    assert [problem.mended for problem in check_dataset(clips)[1]] == ["frame is in two splits"] * FRAMES


def test_a_video_without_labels_gets_a_note(clips, caplog):
    film(clips / "val/road.mkv")
    assert len(load_dataset(clips, "val")) == FRAMES
    assert "videos with no label file are left out: 1" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("0,1,4,10,6,20,1,1,1", "line 1: there is no frame 0.* counts from 1"),
        ("13,1,4,10,6,20,1,1,1", "line 1: there is no frame 13"),
        ("1,1,4,10,6,20,0.83,-1,-1,-1", "line 1: 0.83 looks like a detector's score"),
        ("1,1,4,10,6", "line 1: expected frame"),
        ("track,frame,x,y,w,h\n1,1,4,10,6,20", "line 1: MOT's columns must start with"),
    ],
)
def test_bad_rows_are_named(clips, row, message):
    (clips / "val/yard.gt.txt").write_text(row)
    with pytest.raises(InputError, match=f"yard.gt.txt, {message}"):
        load_dataset(clips, "val")


def test_the_benchmarks_classes_and_flags(scene):
    scene.put(scene.root / "test/MOT-02/seqinfo.ini", "[Sequence]\nseqLength=3\nimWidth=64\nimHeight=48\n")
    kinds = [(1, 1), (0, 1), (0, 7), (0, 3)]  # counted, flagged, seated, a car
    rows = [f"2,{n},{n},1,5,9,{flag},{label},1" for n, (flag, label) in enumerate(kinds)]
    scene.put(scene.root / "test/MOT-02/gt/gt.txt", "\n".join(rows))
    _, sample, _ = load_dataset(scene.root)
    assert (sample.name, sample.split, sample.sequence) == ("MOT-02/000002", "test", "test/MOT-02")
    assert (sample.boxes[:, 0].tolist(), sample.ignore[:, 0].tolist()) == ([0], [1, 2])


def test_cvat_labels_only_some_frames_of_its_video(scene, decoded):
    film(scene.root / "gate.mkv")
    meta = "<start_frame>1</start_frame><stop_frame>9</stop_frame><frame_filter>step=4</frame_filter>"
    track = '<track label="person"><box frame="5" xtl="1" ytl="2" xbr="3" ybr="4"/></track>'
    scene.put(
        scene.root / "annotations.xml", f"<annotations><meta><task>{meta}</task></meta>{track}</annotations>"
    )
    samples = load_dataset(scene.root).samples
    assert [(sample.place, len(sample.boxes)) for sample in samples] == [(1, 0), (5, 1), (9, 0)]
    assert all(np.array_equal(read_frame(sample), picture(sample.place)) for sample in samples)
    assert decoded == list(range(10))


def test_camel_video(data):
    dataset = load_dataset(data / "camel-video", "val")
    rows = sum(len(file.read_text().splitlines()) for file in (data / "camel-video/val").glob("*.txt"))
    assert {sample.sequence for sample in dataset} == {"val/seq02", "val/seq07", "val/seq16"}
    assert sum(len(sample.boxes) for sample in dataset) == rows
    assert read_frame(dataset.samples[-1]).shape == (256, 336)


@pytest.fixture(scope="module")
def read_rows(tmp_path_factory):
    root = tmp_path_factory.mktemp("mot")
    (root / "seqinfo.ini").write_text("seqLength=5\nimWidth=640\nimHeight=480\n")

    def run(text):
        (root / "gt.txt").write_bytes(text.encode())
        return load_dataset(root)

    return run


@given(
    st.lists(st.tuples(st.integers(1, 5), *[st.integers(2, 200)] * 4), max_size=6),
    st.sampled_from([",", ", ", ";", "\t", " "]),
    st.sampled_from([[], [1], [1, 1, 1], [1, -1, -1, -1]]),
    st.sampled_from(["", "\ufeffGate, 2024\r\n\r\n", "frame,id,bb_left,bb_top,bb_width,bb_height\n"]),
)
def test_rows_read_alike_in_any_spelling(read_rows, rows, separator, rest, heading):
    lines = [separator.join(map(str, [frame, 1, *box, *rest])) for frame, *box in rows]
    read = [(s.place + 1, *box) for s in read_rows(heading + "\r\n".join(lines)) for box in s.boxes.tolist()]
    assert sorted(read) == sorted((frame, x, y, x + w, y + h) for frame, x, y, w, h in rows)


@given(st.text("0123,,,;.-e \nn", max_size=40))
def test_damaged_rows_give_frames_or_our_own_error(read_rows, text):
    try:
        assert len(read_rows(text)) == 5
    except WarmsightError as error:
        assert "mot" in str(error)
