"""What is mended in a picture, and that a clean one is left alone."""

import cv2
import matplotlib
import numpy as np
import pytest

from warmsight.frames import prepare_frame
from warmsight.frames.borders import find_picture, unpadded_region
from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.interlacing import deinterlaced
from warmsight.frames.overlays import without_overlays
from warmsight.frames.palettes import get_palette
from warmsight.frames.prepare import Preparer


@pytest.fixture(scope="module")
def street():
    frame = generate_scene(320, 256)[0]
    frame.flags.writeable = False
    return frame


def compressed(picture):
    return cv2.imdecode(
        cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], cv2.IMREAD_UNCHANGED
    )


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("margins", [((37, 37), (0, 0)), ((0, 0), (0, 150)), ((21, 50), (45, 13))])
@pytest.mark.parametrize("keep", [np.copy, compressed])
def test_a_border_takes_no_part(level, margins, keep, street, likeness):
    grey = prepare_frame(keep(np.pad(255 - street, margins, constant_values=level)))
    (top, _), (left, _) = margins
    rows, columns = unpadded_region(grey)
    wanted = [top, top + 256, left, left + 320]
    assert [rows.start, rows.stop, columns.start, columns.stop] == pytest.approx(wanted, abs=4)
    assert likeness(grey[top:, left:][4:250, 4:310], street[4:250, 4:310]) > 0.99


def test_a_caption_in_a_bar_goes_with_it(street):
    frame = cv2.putText(
        np.pad(street, ((0, 60), (0, 0))), "Gate 1", (9, 295), cv2.FONT_HERSHEY_PLAIN, 1.5, 255
    )
    assert find_picture(frame) == (slice(0, 256), slice(0, 320))


def test_a_person_on_a_wall_against_a_black_sky_is_not_cut_off(street):
    frame = np.pad(street[128:], ((128, 0), (0, 0)))
    frame[100:128, 50:53] = 200
    assert find_picture(frame)[0].start < 100


@pytest.mark.parametrize("value", [0, 16383, 65535, np.nan, -9999])
def test_an_area_without_data_takes_no_part_whatever_its_shape(value, street, likeness):
    counts = 7000 + 3.0 * street
    has_data = np.hypot(*np.ogrid[-128:128, -160:160]) < 135
    grey, clean = prepare_frame(np.where(has_data, counts, value)), prepare_frame(counts)
    assert likeness(grey[has_data], clean[has_data]) > 0.99
    assert grey.std() < grey[has_data].std() > 0.8 * clean[has_data].std()


@pytest.mark.parametrize("width", [80, 210])
def test_a_hot_wall_leaves_the_scene_contrast(width, street, likeness):
    wall = cv2.resize(np.random.default_rng(0).normal(10000, 200, (5, 5)), (width, 256))
    grey = prepare_frame(np.hstack([7000 + 3.0 * street, wall]))[:, :320]
    assert likeness(grey, street) > 0.95
    assert grey.std() > 0.4 * street.std()


@pytest.mark.parametrize("kind", ["glow", "flames"])
def test_a_wide_fire_leaves_the_scene_contrast(kind, street, likeness):
    glow = np.broadcast_to(np.linspace(7500, 22000, 160).clip(max=16383), (256, 160))
    fire = glow if kind == "glow" else np.random.default_rng(0).uniform(12000, 16000, glow.shape)
    grey = prepare_frame(np.hstack([7000 + 3.0 * street, fire]))[:, :320]
    assert likeness(grey, street) > 0.95
    assert grey.std() > 0.4 * street.std()


def test_a_scene_beyond_a_cold_window_frame_is_not_taken_for_a_fire(street, likeness):
    counts = np.random.default_rng(0).normal(6900, 2, (400, 560))
    counts[40:296, 100:420] = 7000 + 3.0 * street
    assert likeness(prepare_frame(counts)[40:296, 100:420], street) > 0.9


def test_people_beyond_a_narrow_range_of_temperatures_stay_bright():
    celsius = np.random.default_rng(0).normal(21, 0.05, (120, 160))
    celsius[30:100, 60:85] = 30
    assert prepare_frame(celsius)[35:95, 65:80].min() > 200


@pytest.mark.parametrize(
    "stored",
    [
        lambda counts: counts.byteswap(),
        lambda counts: counts - np.uint16(7300),
        lambda counts: (counts + np.uint16(25500)).view(np.int16),
        lambda counts: counts << 2,
    ],
    ids=["swapped", "below zero", "past the signed range", "shifted"],
)
def test_counts_that_were_stored_wrongly_give_the_same_frame(stored, street):
    counts = 7000 + 3 * street.astype(np.uint16)
    assert cv2.absdiff(prepare_frame(stored(counts)), prepare_frame(counts)).max() <= 2


def test_topdons_words_give_their_picture_half(street):
    picture = cv2.resize(street, (256, 192))
    grey = prepare_frame(
        np.vstack([picture.astype(np.uint16) | 0x8000, 18000 + 6 * picture.astype(np.uint16)])
    )
    assert np.array_equal(grey[unpadded_region(grey)], picture)


def test_only_what_moved_between_the_fields_is_mended(street):
    frame = street.copy()
    frame[121:230:2, 40:100] = street[121:230:2, 35:95]
    mended = deinterlaced(frame)
    assert np.array_equal(mended[:, 140:], street[:, 140:])
    assert cv2.norm(mended, street) < 0.35 * cv2.norm(frame, street)


def open_cross(frame):
    for arm in (
        np.s_[127:129, 135:153],
        np.s_[127:129, 167:185],
        np.s_[103:121, 159:161],
        np.s_[135:153, 159:161],
    ):
        frame[arm] = 255
    return frame


@pytest.mark.parametrize(
    "draw",
    [
        lambda frame: cv2.drawMarker(frame, (220, 200), 255, cv2.MARKER_CROSS, 40, 2),
        lambda frame: cv2.putText(frame, "2024-03-08 20:45", (9, 245), cv2.FONT_HERSHEY_SIMPLEX, 0.6, 255, 2),
        open_cross,
    ],
)
def test_white_overlays_are_painted_over(draw, street):
    street = cv2.convertScaleAbs(street, alpha=0.8)
    frame = compressed(draw(street.copy()))
    is_drawn = draw(np.zeros_like(street)) > 200
    assert cv2.absdiff(prepare_frame(frame), street)[is_drawn].mean() < 30


@pytest.mark.parametrize(
    "folder", ["msrs/images/train", "camel/train", "hit-uav", "dogs-people/train/images"]
)
def test_clean_frames_are_left_alone(folder, data):
    paths = sorted((data / folder).rglob("*.jpg"))
    for path in paths[:: len(paths) // 20]:
        grey = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE)
        assert find_picture(grey) is deinterlaced(grey) is without_overlays(grey, grey) is None, path


@pytest.mark.parametrize("name", ["Spectral_r", "nipy_spectral", "gist_rainbow_r"])
def test_an_unlisted_palette_is_recovered_with_one_warning(name, street, likeness, caplog):
    picture = compressed(matplotlib.colormaps[name](street, bytes=True)[..., 2::-1].copy())
    prepare = Preparer(source="gate.mp4")
    assert min(likeness(prepare(picture)[0], street) for _ in range(17)) > 0.9
    assert caplog.text.count("gate.mp4: its palette is not a listed one") == 1


def test_a_camera_that_is_switched_to_another_palette_is_followed(street, likeness):
    prepare = Preparer(source="gate.mp4")
    for picture in (
        get_palette("jet").colours[street],
        get_palette("lava").colours[street],
        np.dstack([street] * 3),
    ):
        assert likeness([prepare(picture)[0] for _ in range(17)][-1], street) > 0.99


def test_coloured_marks_do_not_make_grey_a_palette(street, likeness):
    picture = np.dstack([street] * 3)
    cv2.rectangle(picture, (40, 100), (90, 220), (0, 0, 255), 2)
    cv2.putText(picture, "REC", (240, 30), cv2.FONT_HERSHEY_SIMPLEX, 0.8, (160, 0, 120), 2)
    assert likeness(prepare_frame(compressed(picture)), street) > 0.9
