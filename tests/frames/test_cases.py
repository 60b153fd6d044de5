"""Real cameras' files, and frames like them, that were once read wrongly."""

import logging

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy.stats import spearmanr

from warmsight import Detector, FrameOptions
from warmsight.boxes import iou_matrix
from warmsight.frames import prepare_frame
from warmsight.frames.reading import read_frames
from warmsight.frames.sources import find_sources
from warmsight.frames.stills import read_pages


@pytest.fixture(scope="module")
def pictures(data):
    return data.parent / "cases" / "pictures"


@pytest.fixture(scope="module")
def files(data):
    return data.parent / "cases" / "files"


@pytest.fixture(scope="module")
def detector():
    return Detector(threads=1, options=FrameOptions(size=(320, 256)))


def frames_of(path):
    return list(read_frames(*find_sources([path])))


@pytest.mark.parametrize(
    ("name", "clean", "corner"),
    [
        ("saturated.png", "clean-8.png", (0, 0)),
        ("crosshair.png", "clean-8.png", (0, 0)),
        ("palette-glowbow.jpg", "clean-8.png", (0, 0)),
        ("interlaced.png", "clean-6.png", (0, 0)),
        ("white-border.png", "clean-6.png", (48, 48)),
        ("blackhot-letterbox.png", "clean-6.png", (0, 80)),
    ],
)
def test_a_picture_gives_the_people_of_the_clean_one(name, clean, corner, pictures, detector, likeness):
    inside = prepare_frame(pictures / name)[corner[1] :, corner[0] :][:480, :640]
    assert likeness(inside, prepare_frame(pictures / clean)) > 0.98
    # A box that only just passes the threshold in one frame may only just miss it in the other.
    wanted, found = detector(pictures / clean), detector(pictures / name, 0.8 * detector.threshold)
    overlaps = iou_matrix(wanted.xyxy, found.xyxy - corner * 2)
    assert len(wanted) >= 5
    assert np.count_nonzero(overlaps.max(axis=1) < 0.4) <= 1
    assert len(detector(pictures / name, 1.2 * detector.threshold)) <= len(wanted) + 1


@pytest.mark.parametrize("name", ["palette-medical.jpg", "palette-blue-red.jpg"])
def test_an_unlisted_palette_is_recovered_and_named(name, pictures, caplog, likeness):
    assert likeness(prepare_frame(pictures / name), prepare_frame(pictures / "clean-8.png")) > 0.85
    assert f"{name}: its palette is not a listed one" in caplog.text


def test_ironblack_looks_thermal(pictures, caplog):
    caplog.set_level(logging.INFO)
    frames_of(pictures / "ironblack.jpg")
    assert caplog.messages == [f"{pictures / 'ironblack.jpg'}: read as the ironblack palette"]


def test_djis_iron_is_not_taken_for_a_rainbow(pictures, detector):
    wanted = np.array([[241, 39, 274, 121], [234, 179, 262, 251]])
    assert (iou_matrix(wanted, detector(pictures / "dji-iron-crop.png").xyxy).max(axis=1) > 0.5).all()


@pytest.mark.parametrize("name", ["dji-white-hot.jpg", "dji-rainbow.jpg"])
def test_djis_counts_make_hot_bright(name, pictures):
    with Image.open(pictures / name) as image:
        counts = np.frombuffer(b"".join(body for kind, body in image.applist if kind == "APP3"), "<u2")
    # In coarse cells, as the white-hot picture is zoomed by a fifth against its counts.
    both = prepare_frame(pictures / name), counts.reshape(512, 640)
    assert (
        spearmanr(*(cv2.resize(each, (80, 64), interpolation=cv2.INTER_AREA).ravel() for each in both))[0]
        > 0.8
    )


def test_a_clock_is_nobody(pictures, detector):
    assert len(detector(pictures / "clock-digits.bmp")) == 0
    picture_alone = prepare_frame(cv2.imread(str(pictures / "clock-digits.bmp")))
    assert np.mean(picture_alone[5:38, 115:195] > 128) < 0.01


def test_a_topdon_snapshot_has_people_in_its_picture_half_only(pictures, detector):
    people = detector(pictures / "topdon-snapshot.png")
    assert len(people) == 4
    assert people.xyxy[:, 3].max() <= 192


def test_telemetry_leaves_the_scene_its_contrast(pictures):
    (counts,) = read_pages(pictures / "telemetry-words.png")
    assert cv2.absdiff(prepare_frame(counts)[2:], prepare_frame(counts[2:])).mean() < 3


@pytest.mark.parametrize(
    ("name", "shape", "ends"),
    [("flir.seq", (480, 640), (17220, 20817)), ("flir.fff", (240, 320), (17899, 19192))],
)
def test_flir_recordings_give_the_counts_that_exiftool_reads(name, shape, ends, files):
    counts = next(read_pages(files / name))
    assert (counts.shape, (counts.min(), counts.max())) == (shape, ends)
    assert frames_of(files / name)[0].grey.shape == shape


def test_a_dji_file_without_its_last_blocks_is_read(files, caplog):
    assert prepare_frame(files / "dji-last-blocks-missing.jpg").shape == (512, 640)
    assert "the end of the file is missing" in caplog.text


@pytest.mark.parametrize(
    "name", ["byte-swapped.png", "table-semicolon.csv", "t.npz", "optris.ravi", "f32.raw", "rollover.png"]
)
def test_the_generated_scene_has_four_people_in_any_file(name, files, detector):
    assert {len(people) for _, people in detector.stream(files / name, motion=False)} == {4}


@pytest.mark.parametrize(
    "name", ["bigbe_1", "f16_1", "f32_alpha", "u16_alpha", "f32_stack_be_zip", "ijtrunc_stack", "zstd_1"]
)
def test_tiffs_give_what_tifffile_reads(name, files):
    wanted = tifffile.imread(files / f"{name}.tif")
    wanted = wanted[..., 0] if "alpha" in name else wanted
    frames = np.array(list(read_pages(files / f"{name}.tif")))
    assert np.array_equal(frames, wanted.reshape(-1, 256, 320))


def test_no_data_takes_no_part_in_the_gain(files):
    stored = tifffile.imread(files / "nodata.tif")
    has_data = (stored != -10000).all(axis=0)
    assert np.array_equal(
        prepare_frame(files / "nodata.tif")[:, has_data], prepare_frame(stored[:, has_data])
    )


def test_a_topdon_video_with_more_rows_gives_its_picture_half(files):
    assert [frame.picture.shape[:2] for frame in frames_of(files / "topdon-256x386.nut")] == [(192, 256)]


def test_no_frame_or_track_is_dropped_in_silence(files, caplog):
    assert len(frames_of(files / "anim.webp")) == 5
    assert len(frames_of(files / "dual.mkv")) == 3
    assert "dual.mkv: it holds 2 video tracks" in caplog.text


def test_every_file_of_the_folder_is_found(files):
    found = find_sources([files])
    assert {source.location for source in found} == set(map(str, files.iterdir()))
