import cv2
import numpy as np
import pytest

from warmsight import Detector
from warmsight.frames.generated_scene import generate_scene
from warmsight.saliency.crf import DenseCrf
from warmsight.saliency.fusion import to_8_bit
from warmsight.saliency.static import STATIC_METHODS, static_saliency

GREY = generate_scene(160, 128)[0]
QUICK = ("--method", "spectral-residual")


def save(path, pixels=GREY):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), pixels)
    return path


def read(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def written(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*.png"))


@pytest.mark.parametrize("method", STATIC_METHODS)
def test_a_map_is_named_by_its_frames_stem(cli, tmp_path, method):
    assert (
        cli("saliency", save(tmp_path / "a.b.tif"), "--method", method, "--out", tmp_path / "maps").status
        == 0
    )
    np.testing.assert_array_equal(
        read(tmp_path / "maps" / "a.b.png"), to_8_bit(static_saliency(GREY, method))
    )


def test_fused_frames_have_the_refined_map_in_red(cli, tmp_path):
    cli("saliency", save(tmp_path / "a.png"), *QUICK, "--fuse", "--crf", "--out", tmp_path / "fused")
    refined = to_8_bit(DenseCrf()(GREY, static_saliency(GREY, "spectral-residual")))
    np.testing.assert_array_equal(cv2.split(read(tmp_path / "fused" / "a.png")), [GREY, GREY, refined])


def test_a_joint_model_gives_the_map_of_its_head(cli, tmp_path):
    cli("saliency", save(tmp_path / "a.png"), "--out", tmp_path / "maps", "--threads", 1)
    np.testing.assert_array_equal(
        read(tmp_path / "maps" / "a.png"), to_8_bit(Detector(threads=1)(GREY).saliency)
    )


def test_like_names_do_not_replace_each_other(cli, tmp_path):
    for name in ("one/a.png", "two/a.png", "two/b.png", "two/b.jpg"):
        save(tmp_path / "frames" / name)
    cli("saliency", tmp_path / "frames", *QUICK, "--out", tmp_path / "maps")
    assert written(tmp_path / "maps") == ["one/a.png", "two/a.png", "two/b.jpg.png", "two/b.png.png"]


def test_a_video_gets_a_folder(cli, tmp_path):
    video = cv2.VideoWriter(str(tmp_path / "gate.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 128))
    for _ in range(2):
        video.write(np.dstack([GREY] * 3))
    video.release()
    cli("saliency", tmp_path / "gate.avi", *QUICK, "--out", tmp_path / "maps")
    assert written(tmp_path / "maps") == ["gate/000000.png", "gate/000001.png"]


def test_a_bad_file_is_named_and_the_rest_are_done(cli, tmp_path):
    good = save(tmp_path / "frames" / "good.png")
    good.with_name("bad.png").write_text("not a picture")
    outcome = cli("saliency", good.parent, tmp_path / "absent.png", *QUICK, "--out", tmp_path / "maps")
    assert (outcome.status, written(tmp_path / "maps")) == (1, ["good.png"])
    assert "bad.png" in outcome.err
    assert "absent.png" in outcome.err


@pytest.mark.parametrize("out", ["images", "masks"])
def test_frames_and_masks_are_never_replaced(cli, tmp_path, out):
    for folder in ("images", "masks"):
        save(tmp_path / folder / "a.png")
    assert cli("saliency", tmp_path / "images", *QUICK, "--out", tmp_path / out).status == 2
    np.testing.assert_array_equal(read(tmp_path / out / "a.png"), GREY)


def test_earlier_maps_are_replaced_and_are_not_read_as_frames(cli, tmp_path):
    save(tmp_path / "a.png")
    for options in ((), ("--fuse",)):
        assert cli("saliency", tmp_path, *QUICK, *options, "--out", tmp_path / "maps").status == 0
    assert written(tmp_path / "maps") == ["a.png"]
    assert read(tmp_path / "maps" / "a.png").ndim == 3
    assert cli("saliency", tmp_path / "maps", *QUICK, "--out", tmp_path / "maps").status == 2


def test_an_unknown_method_lists_the_choices(cli, tmp_path):
    outcome = cli("saliency", save(tmp_path / "a.png"), "--method", "itti", "--out", tmp_path / "maps")
    assert outcome.status == 2
    assert "fine-grained, spectral-residual, motion, default" in outcome.err
