import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

from warmsight import InputError
from warmsight.frames import frame_size, prepare_frame
from warmsight.frames.stills import read_pages


def write_pgm(path, counts):
    path.write_bytes(b"P5\n# from a camera\n160 120\n16383\n" + counts.astype(">u2").tobytes())


WRITERS = {
    "16-bit.png": lambda path, counts: cv2.imwrite(str(path), counts),
    "as-rgb.png": lambda path, counts: cv2.imwrite(str(path), np.dstack([counts] * 3)),
    "as-rgba.png": lambda path, counts: cv2.imwrite(str(path), np.dstack([counts] * 4)),
    "little-endian.TIF": lambda path, counts: Image.fromarray(counts).save(path),
    "big-endian.tiff": lambda path, counts: Image.fromarray(counts.astype(">u2")).save(path),
    "bigtiff.tiff": lambda path, counts: Image.fromarray(counts).save(path, big_tiff=True),
    "celsius.tiff": lambda path, counts: cv2.imwrite(str(path), (counts / 25 - 273.15).astype(np.float32)),
    "double.tiff": lambda path, counts: cv2.imwrite(str(path), counts / 25),
    "signed.tiff": lambda path, counts: cv2.imwrite(str(path), counts.astype(np.int16) - 7200),
    "14-bit.pgm": write_pgm,
    "big-endian.npy": lambda path, counts: np.save(path, counts.astype(">u2")),
    "really-a-png.jpg": lambda path, counts: Image.fromarray(counts).save(path, "PNG"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_container_gives_the_same_frame(name, counts, tmp_path):
    WRITERS[name](tmp_path / name, counts)
    assert frame_size(tmp_path / name) == (160, 120)
    assert np.abs(prepare_frame(tmp_path / name).astype(int) - prepare_frame(counts)).max() <= 2


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_8_bit_grey_passes_unchanged(mode, scene, tmp_path):
    Image.fromarray(scene).convert(mode).save(tmp_path / "тест.png")
    assert np.array_equal(prepare_frame(tmp_path / "тест.png"), scene)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_pixels_and_size_alike(suffix, orientation, scene, tmp_path, likeness):
    image, path = Image.fromarray(scene), tmp_path / f"turned{suffix}"
    image.getexif()[274] = orientation
    image.save(path, exif=image.getexif())
    upright = ImageOps.exif_transpose(image)
    (pixels,) = read_pages(path)
    assert frame_size(path) == upright.size == pixels.shape[::-1]
    assert likeness(pixels, np.asarray(upright)) > 0.99


@pytest.mark.parametrize("name", ["stack.tiff", "stack.npy", "little.y16", "big.raw"])
def test_stacks_give_each_frame(name, counts, tmp_path):
    stack, path = np.stack([counts, counts + 1, counts + 2]), tmp_path / name
    if name == "stack.tiff":
        cv2.imwritemulti(str(path), list(stack))
    elif name == "stack.npy":
        np.save(path, stack)
    else:
        stack.astype(">u2" if name == "big.raw" else "<u2").tofile(path)
    assert np.array_equal(list(read_pages(path, (160, 120))), stack)


def test_one_frame_is_not_silently_taken_from_a_stack(counts, tmp_path):
    np.save(tmp_path / "stack.npy", [counts, counts])
    with pytest.raises(InputError, match="several frames"):
        prepare_frame(tmp_path / "stack.npy")


@pytest.mark.parametrize(("size", "message"), [(None, "needs its size"), ((160, 122), "size is wrong")])
def test_a_dump_needs_its_true_size(size, message, counts, tmp_path):
    counts.tofile(tmp_path / "dump.y16")
    with pytest.raises(InputError, match=message):
        list(read_pages(tmp_path / "dump.y16", size))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff", ".pgm", ".bmp", ".webp", ".npy"])
@pytest.mark.parametrize("share", [0, 0.004, 0.5, 0.85])
def test_a_cut_off_file_is_named(suffix, share, scene, tmp_path):
    path = tmp_path / f"cut{suffix}"
    np.save(path, scene) if suffix == ".npy" else Image.fromarray(scene).save(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(InputError, match=path.name):
        prepare_frame(path)


def test_a_thumbnail_does_not_hide_that_a_jpeg_is_cut_off(data, tmp_path):
    (tmp_path / "cut.jpg").write_bytes((data / "formats/camera-jpeg/flir-e40.jpg").read_bytes()[:-3000])
    with pytest.raises(InputError, match="cut off"):
        prepare_frame(tmp_path / "cut.jpg")


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([[{}]]), allow_pickle=True)
    with pytest.raises(InputError, match="not a NumPy array of numbers"):
        prepare_frame(tmp_path / "objects.npy")


@pytest.mark.parametrize("side", [8000, 60000])
def test_a_huge_frame_is_refused_from_its_header(side, scene, tmp_path):
    png = bytearray(cv2.imencode(".png", scene)[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge.png").write_bytes(png)
    with pytest.raises(InputError, match="limit"):
        prepare_frame(tmp_path / "huge.png")


@pytest.mark.parametrize("size", [(120, 160), (80, 60)], ids=["swapped", "halved"])
def test_a_wrong_size_that_divides_the_dump_is_noticed(size, counts, tmp_path):
    counts.tofile(tmp_path / "dump.y16")
    with pytest.raises(InputError, match="160 pixels wide"):
        list(read_pages(tmp_path / "dump.y16", size))


@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "<i4", "<f4", ">f4", "<f8"])
def test_the_numbers_of_a_dump_are_told_from_its_bytes(dtype, scene, tmp_path):
    noisy = scene + np.random.default_rng(0).uniform(0, 2, (4, *scene.shape))
    stack = {"u1": noisy, "u2": 7000 + 3 * noisy, "i4": 29000 + 9 * noisy}.get(dtype[-2:], noisy / 10)
    stack.astype(dtype).tofile(tmp_path / "dump.raw")
    assert np.array_equal(list(read_pages(tmp_path / "dump.raw", (160, 120))), stack.astype(dtype))


@pytest.mark.parametrize("name", ["a.webp", "a.png"])
def test_an_animation_gives_each_frame(name, scene, tmp_path):
    first, *rest = (Image.fromarray(np.roll(scene, shift, axis=1)) for shift in range(3))
    first.save(tmp_path / name, save_all=True, append_images=rest, lossless=True)
    frames = [np.atleast_3d(frame)[..., 0] for frame in read_pages(tmp_path / name)]
    assert np.array_equal(frames, [first, *rest])


def test_a_jpeg_that_lacks_only_its_last_blocks_is_read_with_a_warning(scene, tmp_path, caplog, likeness):
    (tmp_path / "a.jpg").write_bytes(cv2.imencode(".jpg", scene)[1][:-20])
    assert likeness(prepare_frame(tmp_path / "a.jpg")[:100], scene[:100]) > 0.99
    assert "a.jpg: the end of the file is missing" in caplog.text
