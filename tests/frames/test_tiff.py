import io
import struct

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from PIL import Image

from warmsight import InputError
from warmsight.frames.palettes import get_palette
from warmsight.frames.stills import decode_image, read_pages


@given(
    arrays.arrays(st.sampled_from(["u1", "u2", "i2", "u4", "f2", "f4", "f8"]), (17, 21)),
    st.sampled_from([None, "lzw", "zlib", "zstd", "packbits"]),
    st.sampled_from("<>"),
    st.sampled_from([None, (16, 16)]),
    st.booleans(),
)
def test_any_grey_page_comes_back(pixels, compression, byteorder, tile, bigtiff):
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, compression=compression, byteorder=byteorder, tile=tile, bigtiff=bigtiff)
    assert np.array_equal(decode_image(file.getvalue(), "a"), pixels, equal_nan=True)


@pytest.mark.parametrize(
    "settings",
    [
        {"photometric": "minisblack"},
        {"photometric": "minisblack", "truncate": True},
        {"photometric": "rgb", "planarconfig": "separate"},
        {"imagej": True, "truncate": True},
    ],
)
def test_each_way_to_store_a_stack_gives_its_frames(settings, counts, tmp_path):
    stack = np.stack([counts, counts + 1, counts + 2])
    tifffile.imwrite(tmp_path / "a.tif", stack, **settings)
    assert np.array_equal(list(read_pages(tmp_path / "a.tif")), stack)


@pytest.mark.parametrize("page", [lambda counts: counts / 25, lambda counts: np.dstack([counts] * 3)])
def test_a_deep_stack_is_not_cut_to_8_bits(page, counts, tmp_path):
    cv2.imwritemulti(str(tmp_path / "stack.tiff"), [page(counts)] * 2)
    assert np.array_equal(list(read_pages(tmp_path / "stack.tiff")), [page(counts)] * 2)


@pytest.mark.parametrize(
    ("mode", "compression"),
    [("RGB", None), ("RGBA", "tiff_lzw"), ("P", None), ("RGB", "jpeg"), ("YCbCr", None)],
)
def test_colours_come_as_bgr(mode, compression, scene, tmp_path):
    picture = get_palette("ironbow").colours[scene]
    image = Image.fromarray(picture[..., ::-1]).convert(mode, palette=Image.Palette.ADAPTIVE)
    image.save(tmp_path / "a.tif", compression=compression)
    assert cv2.absdiff(next(read_pages(tmp_path / "a.tif")).copy(), picture).mean() < 3


def test_transparent_counts_are_missing(counts, tmp_path):
    alpha = np.where(np.arange(160) < 40, 0, 65535).astype(np.uint16) * np.ones_like(counts)
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([counts, alpha]), extrasamples=["unassalpha"])
    assert np.array_equal(np.isnan(next(read_pages(tmp_path / "a.tif"))), alpha == 0)


@pytest.mark.parametrize("settings", [{}, {"compression": "zlib"}, {"imagej": True, "truncate": True}])
def test_a_cut_off_stack_is_named(settings, counts, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.stack([counts] * 6), **settings)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match="cut off"):
        list(read_pages(path))


@pytest.mark.parametrize(("side", "message"), [(60000, "limit"), (7000, "cut off")])
def test_a_size_that_the_file_cannot_hold_is_refused(side, message, counts):
    file = io.BytesIO()
    tifffile.imwrite(file, counts)
    content = file.getvalue()
    for tag, value in ((256, 160), (257, 120)):
        content = content.replace(*(struct.pack("<HHII", tag, 4, 1, each) for each in (value, side)))
    with pytest.raises(InputError, match=message):
        decode_image(content, "a")


@pytest.mark.parametrize("tile", [None, (32, 32)])
@pytest.mark.parametrize("compression", [None, "lzw", "packbits"])
def test_a_short_strip_or_tile_is_named(tile, compression, counts, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", counts, compression=compression, tile=tile, rowsperstrip=16)
    with tifffile.TiffFile(path, mode="r+b") as tiff:
        lengths = tiff.pages.first.tags["TileByteCounts" if tile else "StripByteCounts"]
        lengths.overwrite([lengths.value[0] // 2, *lengths.value[1:]])
    with pytest.raises(InputError, match=r"a\.tif.*cut off or damaged"):
        list(read_pages(path))
