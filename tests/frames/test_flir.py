import io
import logging

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from warmsight import FrameOptions, InputError
from warmsight.frames import prepare_frame
from warmsight.frames.formats.flir import read_frame
from warmsight.frames.formats.radiometric import Radiometric
from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.palettes import get_palette
from warmsight.frames.prepare import Preparer
from warmsight.frames.video import read_video

PACKINGS = ["plain", "swapped PNG", "JPEG-LS"]


@given(
    arrays.arrays(np.uint16, arrays.array_shapes(min_dims=2, max_dims=2, max_side=12)),
    st.sampled_from("<>"),
    st.sampled_from("<>"),
)
def test_any_counts_come_back_in_any_byte_order(flir_frame, counts, order, header_order):
    content = flir_frame(counts, order=order, header_order=header_order)
    file = io.BytesIO(content + b"next")
    assert np.array_equal(read_frame(file, "a.fff").counts, counts)
    assert file.tell() == len(content)


@pytest.mark.parametrize("packing", PACKINGS)
def test_a_recording_gives_each_frame_and_its_time(packing, counts, flir_frame, tmp_path):
    frames = [flir_frame(counts + step, packing, 900 + 40 * step) for step in range(4)]
    (tmp_path / "a.CSQ").write_bytes(bytes(3).join(frames))
    read, times = zip(*read_video(str(tmp_path / "a.CSQ"), "a"), strict=True)
    assert np.array_equal(read, [counts + step for step in range(4)])
    assert times == pytest.approx([0, 0.04, 0.08, 0.12], abs=1e-4)


def test_a_cut_off_recording_is_named_after_its_good_frames(counts, flir_frame, tmp_path):
    (tmp_path / "a.seq").write_bytes((flir_frame(counts) * 3)[:-10])
    frames = []
    with pytest.raises(InputError, match="cut off or damaged; 2 frames were read"):
        frames.extend(read_video(str(tmp_path / "a.seq"), "a"))
    assert [time for _, time in frames] == pytest.approx([0, 1 / 30])


@pytest.mark.parametrize("packing", PACKINGS)
@pytest.mark.parametrize(("size", "message"), [((60000, 60000), "limit"), ((7000, 7000), "damaged")])
def test_a_wrong_size_is_refused(packing, size, message, counts, flir_frame, tmp_path):
    (tmp_path / "a.fff").write_bytes(flir_frame(counts, packing, size=size))
    with pytest.raises(InputError, match=message):
        prepare_frame(tmp_path / "a.fff")


@pytest.mark.parametrize("maker", ["FLIR", "DJI"])
@pytest.mark.parametrize("view", [np.s_[:, :], np.s_[64:192, 80:240], np.s_[20:225, 40:296]])
def test_counts_are_laid_over_the_view_that_the_picture_shows(
    maker, view, flir_frame, with_segments, tmp_path, likeness
):
    whole = generate_scene(320, 256)[0]
    counts, seen = 7000 + 3 * whole.astype(np.uint16), cv2.resize(whole[view], (640, 512))
    picture = get_palette("rainbow-hc").colours[255 - seen]
    if maker == "FLIR":
        content = with_segments(picture, 0xFFE1, flir_frame(counts, "swapped PNG"), b"FLIR\0\1\0\0")
    else:
        content = with_segments(picture, 0xFFE3, counts.tobytes())
    (tmp_path / "a.jpg").write_bytes(content)
    assert likeness(prepare_frame(tmp_path / "a.jpg"), seen) > 0.95


def test_counts_of_another_scene_are_left_aside_with_a_message(counts, caplog):
    caplog.set_level(logging.INFO)
    picture = generate_scene(320, 240)[0]
    assert np.array_equal(Preparer(source="a.jpg")(Radiometric(picture, counts))[0], picture)
    assert "its raw counts do not match its picture" in caplog.text


def test_options_about_the_picture_do_not_spoil_the_counts(scene, counts):
    frame = Radiometric(255 - scene, counts)
    assert np.array_equal(Preparer(FrameOptions(polarity="black-hot"))(frame)[0], scene)


@pytest.mark.parametrize("name", ["flir-e40.jpg", "flir-laboratory.jpg"])
def test_real_flir_pictures_are_read_from_their_counts(name, data, likeness):
    path = data / "formats/camera-jpeg" / name
    from_counts, from_picture = prepare_frame(path), prepare_frame(cv2.imread(str(path)))
    assert likeness(from_counts[60:200, :280], from_picture[60:200, :280]) > 0.85
    assert not np.array_equal(from_counts, from_picture)
