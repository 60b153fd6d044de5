import cv2
import numpy as np
import pytest

from warmsight import Detector, InputError
from warmsight.frames import frame_size, prepare_frame
from warmsight.frames.file_kinds import holds_frames
from warmsight.frames.palettes import get_palette
from warmsight.frames.stills import read_pages


def small(counts):
    return cv2.resize(counts, (32, 24), interpolation=cv2.INTER_AREA)


def stack(counts, length):
    return np.stack([counts + index for index in range(length)])


# Each gives an array, and the number, height and width of its frames.
LAYOUTS = {
    "frames first": lambda scene, counts: (stack(counts, 5), (5, 120, 160)),
    "three frames": lambda scene, counts: (stack(scene, 3), (3, 120, 160)),
    "frames last": lambda scene, counts: (np.moveaxis(stack(counts, 6), 0, 2), (6, 120, 160)),
    "many frames last": lambda scene, counts: (np.moveaxis(stack(small(counts), 40), 0, 2), (40, 24, 32)),
    "frames last, on its side": lambda scene, counts: (
        np.moveaxis(stack(small(counts).T, 40), 0, 2),
        (40, 32, 24),
    ),
    "frames last, of no known sensor": lambda scene, counts: (
        np.moveaxis(stack(counts[40:80, :50], 30), 0, 2),
        (30, 40, 50),
    ),
    "frames first, of no known sensor": lambda scene, counts: (stack(counts[40:80, :50], 30), (30, 40, 50)),
    "as many frames as a sensor has columns": lambda scene, counts: (
        stack(counts[40:64, :50], 32),
        (32, 24, 50),
    ),
    "colours first": lambda scene, counts: (
        np.moveaxis(get_palette("jet").colours[scene], 2, 0),
        (1, 120, 160),
    ),
    "a batch": lambda scene, counts: (stack(counts, 2)[:, None], (2, 120, 160)),
    "one flattened frame": lambda scene, counts: (small(counts).ravel(), (1, 24, 32)),
    "flattened frames": lambda scene, counts: (stack(small(counts), 30).reshape(30, -1), (30, 24, 32)),
    "a picture of that width": lambda scene, counts: (cv2.resize(counts, (768, 576)), (1, 576, 768)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_call_reads_a_layout_alike(layout, scene, counts, tmp_path):
    array, (count, height, width) = LAYOUTS[layout](scene, counts)
    np.save(tmp_path / "a.npy", array)
    np.savez_compressed(tmp_path / "a.npz", array)
    detector = Detector("fast", threads=1, input_size=64)
    sources = array, tmp_path / "a.npy", tmp_path / "a.npz"
    first, *others = ([frame.grey for frame, _ in detector.stream(each, motion=False)] for each in sources)
    assert np.shape(first) == (count, height, width)
    assert np.array_equal(others, [first, first])
    assert frame_size(tmp_path / "a.npy") == (width, height)
    if count == 1:
        assert np.array_equal(prepare_frame(array), first[0])
    else:
        with pytest.raises(InputError, match=f"holds {count} frames"):
            prepare_frame(array)


def test_an_archives_frames_are_found_among_its_other_arrays(counts, tmp_path):
    np.savez(tmp_path / "a.npz", rgb=np.zeros((120, 160, 3)), thermal=counts, matrix=np.eye(3), time=[1.5])
    assert np.array_equal(list(read_pages(tmp_path / "a.npz")), [counts])
    np.savez(tmp_path / "b.npz", *stack(counts, 12))
    assert np.array_equal(list(read_pages(tmp_path / "b.npz")), stack(counts, 12))


@pytest.mark.parametrize(
    ("name", "shape", "expected"),
    [("keypoints", (50, 17, 3), False), ("arr_0", (24, 32), True), ("thermal", (8, 8), True)],
)
def test_an_archive_in_a_folder_must_look_like_frames(name, shape, expected, tmp_path):
    np.savez(tmp_path / "a.npz", **{name: np.ones(shape)})
    assert holds_frames(str(tmp_path / "a.npz"), None) == expected


def test_yolo_outlines_with_a_track_are_no_table_of_temperatures(tmp_path):
    outline = " ".join(f"{share:.6f}" for share in np.linspace(0.2, 0.8, 800))
    (tmp_path / "a.txt").write_text("".join(f"0 {outline} {track}\n" for track in range(10, 16)))
    assert not holds_frames(str(tmp_path / "a.txt"), None)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"left": np.ones((20, 30)), "right": np.ones((20, 30))}, r"several arrays .*\(left, right\)"),
        ({"objects": np.full((20, 30), {})}, "no array of numbers"),
    ],
)
def test_an_unclear_archive_is_refused(arrays, message, tmp_path):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(InputError, match=message):
        list(read_pages(tmp_path / "a.npz"))
