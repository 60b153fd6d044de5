import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from warmsight import FrameOptions, InputError, UsageError
from warmsight.frames import prepare_frame
from warmsight.frames.blank import is_blank
from warmsight.frames.counts import in_right_byte_order
from warmsight.frames.generated_scene import generate_scene
from warmsight.frames.palette_choice import choose_reading
from warmsight.frames.palettes import PALETTES, get_palette
from warmsight.frames.polarity import polarity_cues
from warmsight.frames.prepare import Preparer
from warmsight.frames.restoring import clue_table, gather_clues

FAULTS = {
    "dead pixels": (np.s_[3::11, 5::13], 0),
    "hot pixels": (np.s_[3::11, 5::13], 16383),
    "dead column": (np.s_[:, 50], 0),
    "NaN": (np.s_[:20, :20], np.nan),
    "infinity": (np.s_[::17, ::9], np.inf),
    "sun": (np.s_[5:12, 90:97], 16383),
    "fire": (np.s_[:30, 100:], np.linspace(12000, 16383, 60)),
    "telemetry": (np.s_[-2:], np.arange(160) * 400),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_do_not_wash_the_scene_out(fault, counts, scene, likeness):
    place, value = FAULTS[fault]
    frame, sound = counts.astype(float), np.ones(counts.shape, bool)
    frame[place], sound[place] = value, False
    grey = prepare_frame(frame)
    assert likeness(grey[sound], scene[sound]) > 0.98
    assert grey[sound].std() > 0.3 * grey.std()  # the network sees each frame standardised
    if fault not in ("NaN", "sun", "fire"):
        assert likeness(grey, scene) > 0.97


@pytest.mark.parametrize("cold", [0, np.linspace(4000, 4200, 90)[:, None]], ids=["mask", "sky"])
def test_a_wide_cold_region_leaves_the_scene_its_contrast(cold, counts, scene, likeness):
    grey = prepare_frame(np.vstack([counts, np.broadcast_to(cold, (90, 160))]))[:120]
    assert likeness(grey, scene) > 0.98
    assert grey.std() > 0.3 * scene.std()


def test_a_small_person_in_an_even_scene_is_not_taken_for_a_fault():
    counts = np.random.default_rng(0).normal(8000, 3, (60, 80))
    counts[30:36, 40:43] += 500
    grey = prepare_frame(counts)
    assert grey[31:35, 40:43].min() > grey.mean() + 5 * grey[:20].std()
    assert not is_blank(grey)


def test_gain_is_steady_but_follows_a_jump(counts):
    prepare, warmer = Preparer(), counts.copy()
    warmer[:10, :10] = 8100
    before, steady = (prepare(frame)[0][20:].mean() for frame in (counts, warmer))
    assert abs(steady - before) < 0.3 * abs(prepare_frame(warmer)[20:].mean() - before)
    assert np.array_equal(prepare(counts + 3000)[0], prepare_frame(counts + 3000))


@pytest.mark.parametrize(
    "form",
    [
        lambda grey: grey / 255,
        lambda grey: grey.astype(np.int64),
        lambda grey: grey.astype(np.uint16) * 257,
        lambda grey: grey[..., None],
        lambda grey: np.stack([grey] * 3),
        lambda grey: np.asfortranarray(np.dstack([grey] * 4)),
        lambda grey: 255 - grey,
    ],
)
def test_other_forms_of_a_picture_give_that_picture(form, scene):
    assert np.array_equal(prepare_frame(form(scene)), scene)


@given(
    arrays.arrays(
        st.sampled_from([np.uint8, np.uint16, np.int32, np.float16, np.float32, np.float64]),
        st.tuples(st.integers(1, 24), st.integers(5, 24))
        | st.tuples(st.integers(1, 9), st.just(5), st.just(3)),
    )
)
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_any_numbers_give_a_frame_and_stay_untouched(pixels):
    before = pixels.copy()
    grey = prepare_frame(pixels)
    assert (grey.shape, grey.dtype) == (pixels.shape[:2], np.uint8)
    assert np.array_equal(pixels, before, equal_nan=True)


@pytest.mark.parametrize(
    "frame", [None, np.zeros(9), np.zeros((0, 9)), np.zeros((9, 9, 9)), np.array([["a"]])]
)
def test_what_is_not_a_frame_is_refused(frame):
    with pytest.raises(InputError, match="frame"):
        prepare_frame(frame)


def test_a_negative_gives_the_opposite_evidence(scene):
    assert polarity_cues(255 - scene) == pytest.approx(-polarity_cues(scene), abs=0.02)


def test_one_odd_frame_does_not_turn_a_video_over(scene):
    prepare = Preparer()
    for _ in range(10):
        prepare(scene)
    assert np.array_equal(prepare(255 - scene)[0], 255 - scene)


@pytest.mark.parametrize("name", PALETTES)
def test_palettes_are_undone_after_jpeg_and_under_overlays(name, scene, tmp_path, likeness):
    large = cv2.resize(scene, (480, 360))
    picture = get_palette(name).colours[large]
    picture[60:300, -8:] = get_palette(name).colours[np.linspace(255, 0, 240).astype(int), None]
    cv2.putText(picture, "36.6 C", (5, 25), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 255), 2)
    cv2.imwrite(str(tmp_path / "painted.jpg"), picture, [cv2.IMWRITE_JPEG_QUALITY, 80])
    assert likeness(prepare_frame(tmp_path / "painted.jpg")[:, :-10], large[:, :-10]) > 0.98


@pytest.mark.parametrize("name", ["lava", "rainbow", "jet", "spectra"])
def test_restoring_wins_back_detail_that_jpeg_blurred(name, data, monkeypatch):
    grey = cv2.imread(str(data / "camel/train/seq07_000011.jpg"), 0)[:255, :333]  # not trained on; odd sides
    palette = get_palette(name)
    picture = cv2.imdecode(cv2.imencode(".jpg", palette.colours[grey], [cv2.IMWRITE_JPEG_QUALITY, 90])[1], 1)
    restored = palette.to_grey(picture)
    monkeypatch.setattr("warmsight.frames.palettes.MAX_RESTORED", 0)
    assert cv2.norm(restored, grey) < 0.7 * cv2.norm(palette.to_grey(picture), grey)


@pytest.mark.parametrize("side", [64, 640])
def test_false_colour_that_was_never_compressed_keeps_its_single_pixels(side):
    grey = np.random.default_rng(0).integers(0, 256, (side, side), np.uint8)
    assert cv2.absdiff(get_palette("jet").to_grey(get_palette("jet").colours[grey]), grey).max() <= 2


def test_clues_point_to_the_levels_that_share_a_brightness():
    tent = 255 - 2 * np.abs(np.arange(256.0) - 100).clip(0, 127)
    clues = gather_clues(np.array([[90]], np.uint8), np.array([[[195, 1, 2]]], np.uint8), clue_table(tent))
    assert clues[0, 0].tolist() == [90, 128 + 40, 128 - 20, 128 - 80, 195, 1, 2]


@pytest.mark.parametrize("name", ["ironbow", "jet", "spectra"])
@pytest.mark.parametrize("step", [1, -1], ids=["BGR", "RGB"])
def test_arrays_may_have_either_channel_order(name, step, scene, likeness):
    assert likeness(prepare_frame(get_palette(name).colours[scene][..., ::step]), scene) > 0.99


def test_real_cameras_are_recognised_and_photos_are_named(data, caplog):
    assert choose_reading(cv2.imread(str(data / "formats/camera-jpeg/flir-laboratory.jpg"))).name == "rainbow"
    for path in sorted((data / "dogs-people/train/images").iterdir())[::10]:
        assert choose_reading(cv2.imread(str(path))).name == "spectra"
    prepare_frame(data / "formats/camera-jpeg/flir-e40.jpg")
    assert not caplog.text
    prepare_frame(data / "formats/via2/birds.jpg")
    assert "birds.jpg: this does not look thermal" in caplog.text


def test_options_override_each_guess(scene, counts, likeness):
    jet = get_palette("jet").colours[scene]
    assert np.array_equal(prepare_frame(255 - scene, FrameOptions(polarity="white-hot")), 255 - scene)
    assert likeness(prepare_frame(16383 - counts, FrameOptions(polarity="black-hot")), scene) > 0.99
    assert np.array_equal(prepare_frame(counts, FrameOptions(gain=(7000, 7765))), scene)
    brightness = prepare_frame(jet, FrameOptions("white-hot", palette="none"))
    assert np.array_equal(brightness, cv2.cvtColor(jet, cv2.COLOR_BGR2GRAY))
    assert likeness(prepare_frame(jet, FrameOptions("white-hot", palette="jet")), scene) > 0.99


@pytest.mark.parametrize(
    "wrong",
    [{"polarity": "hot"}, {"palette": "pink"}, {"gain": (5, 5)}, {"size": (0, 9)}, {"size": "640x512"}],
)
def test_wrong_options_are_refused(wrong):
    with pytest.raises(UsageError):
        FrameOptions(**wrong)


@pytest.mark.parametrize("shape", [(60, 80), (512, 640)])
def test_flat_and_noisy_frames_are_blank_until_someone_is_there(shape):
    rng = np.random.default_rng(0)
    noise = rng.normal(0, 4, shape)
    shutter = 8000 + noise + rng.normal(0, 6, shape[1]) + np.linspace(0, 30, shape[0])[:, None]
    compressed = cv2.imdecode(cv2.imencode(".jpg", (100 + noise).astype(np.uint8), [1, 70])[1], 0)
    static = rng.integers(0, 256, shape, np.uint8)
    for frame in (np.zeros(shape), np.full(shape, np.nan), static, shutter):
        assert is_blank(prepare_frame(frame))
    assert is_blank(compressed)
    shutter[20:40, 30:37] += 40
    assert not is_blank(prepare_frame(shutter))


def test_an_unlisted_palette_is_undone_by_its_brightness(scene, likeness, caplog):
    night_vision = np.dstack([scene // 8, scene, scene // 8])
    assert likeness(prepare_frame(night_vision), scene) > 0.99
    assert not caplog.text


def test_small_busy_scenes_are_not_blank(data):
    for path in sorted(path for path in (data / "camel").rglob("*.jpg") if "train" in str(path))[::40]:
        assert not is_blank(cv2.resize(cv2.imread(str(path), 0), (80, 60), interpolation=cv2.INTER_AREA))


def test_an_indexed_pillow_image_gives_its_colours(scene):
    order = np.random.default_rng(0).permutation(256).astype(np.uint8)
    image = Image.fromarray(order[scene])
    image.putpalette(np.argsort(order).astype(np.uint8).repeat(3).tobytes())
    assert np.array_equal(prepare_frame(image), scene)


@pytest.mark.parametrize("frames_before", [0, 1])
def test_a_shutter_does_not_change_the_palette(frames_before, scene, likeness, caplog):
    prepare, jet = Preparer(source="gate.mp4", quiet=True), get_palette("jet").colours[scene]
    for frame in [jet] * frames_before + [np.full_like(jet, (0, 0, 110))] * 20:
        prepare(frame)
    assert likeness(prepare(jet)[0], scene) > 0.99
    assert not caplog.text


def test_swapped_bytes_are_mended_in_noisy_counts_of_a_wide_range(scene):
    noise = np.random.default_rng(0).normal(0, 700, scene.shape)
    counts = (5000 + 200.0 * scene + noise).astype(np.uint16)
    assert in_right_byte_order(counts) is counts
    assert np.array_equal(in_right_byte_order(counts.byteswap()), counts)


@pytest.mark.parametrize("tint", [(255, 230, 205), (205, 230, 255)], ids=["blue", "sepia"])
def test_a_tinted_grey_is_not_taken_for_ironblack(tint):
    levels = cv2.normalize(generate_scene(160, 128)[0], None, 0, 255, cv2.NORM_MINMAX)[..., None]
    picture = (levels / 255 * tint).astype(np.uint8)
    assert choose_reading(picture).name != "ironblack"
    assert choose_reading(get_palette("ironblack").colours[levels[..., 0]]).name == "ironblack"


def test_the_two_whites_of_ironblack_are_told_apart_in_a_jpeg():
    levels = np.tile(np.linspace(0, 110, 120).astype(np.uint8)[:, None], (1, 160))  # a white sky above
    cv2.circle(levels, (80, 85), 12, 255, -1)
    levels = cv2.GaussianBlur(levels, (0, 0), 1.5)
    jpeg = cv2.imencode(".jpg", get_palette("ironblack").colours[levels], [cv2.IMWRITE_JPEG_QUALITY, 90])[1]
    grey = get_palette("ironblack").to_grey(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    assert grey[levels > 240].min() > 220
    assert grey[levels < 20].max() < 30
