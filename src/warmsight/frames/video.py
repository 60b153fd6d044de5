"""Decoding video files, at full depth, with any damage named."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from warmsight.errors import InputError
from warmsight.frames.certificates import certificate_problem, tls_options
from warmsight.frames.limits import MAX_PIXELS, check_size
from warmsight.frames.sources import Source

# No playlists: a file must not make us open other files or addresses.
CONTAINERS = (
    "mov,matroska,avi,mpegts,mpeg,dhav,asf,flv,ogg,nut,gif,"
    "h264,hevc,m4v,mjpeg,jpeg_pipe,png_pipe,yuv4mpegpipe"
)
FILE_OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "file"}
DOWNLOAD_OPTIONS = {"format_whitelist": CONTAINERS, "protocol_whitelist": "http,https,tcp,tls"}
UNREADABLE = "not a readable image or video, or a cut-off one ({})"
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
# Recorders write tags in any encoding. PyAV 19 takes them as they come, but needs Python 3.12.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
TIMEOUT = 5.0  # seconds without data after which a connection counts as lost
PLANAR_8_BIT = {f"yuv{full}{layout}p" for full in ("", "j") for layout in (420, 422, 444)}
FULL_RANGE = 2
CLOCK = r"(\d+):(\d+):(\d+\.?\d*)"
TWO_HALVES = (384, 256, 3)  # InfiRay and Topdon: a picture, and below it temperatures that show as green
TO_FULL_RANGE = ((np.arange(256) - 16) * 255 / 219).round().clip(0, 255).astype(np.uint8)

# Every address gets the options of all protocols, as it may redirect to another.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def read_video(location: str, name: str) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame's pixels and its time in seconds. Damage is raised after every frame that can be read."""
    if Path(location).is_file() and Path(location).stat().st_size == 0:
        raise InputError("the file is empty", name)
    try:
        container = open_input(f"file:{location}", FILE_OPTIONS, timeout=None)
    except av.FFmpegError as error:
        raise InputError(UNREADABLE.format(error.strerror), name) from None
    with container:
        yield from _frames(container, video_stream(container, name), name)


def download_video(source: Source) -> Iterator[tuple[np.ndarray, float]]:
    """As `read_video`, from a web server."""
    options = DOWNLOAD_OPTIONS | tls_options(source.location, source.certificate)
    try:
        container = open_input(source.location, options)
    except av.FFmpegError as error:
        problem = certificate_problem(source.location, source.certificate)
        raise InputError(problem or UNREADABLE.format(error.strerror), source.name) from None
    with container:
        yield from _frames(container, video_stream(container, source.name), source.name)


def open_input(
    location: str, options: dict[str, str], driver: str | None = None, timeout: float | None = TIMEOUT
) -> av.container.InputContainer:
    """The one place that opens a file, an address or a camera with FFmpeg."""
    return av.open(
        location, "r", driver, DECODER_OPTIONS, container_options=options, timeout=timeout, **ANY_TAGS
    )


def video_stream(container: av.container.InputContainer, name: str) -> av.VideoStream:
    if not container.streams.video or container.streams.video[0].codec_context is None:
        raise InputError("it holds no video that can be decoded", name)
    stream = container.streams.video[0]
    if stream.codec_context.width:
        check_size(stream.codec_context.width, stream.codec_context.height, name)
    return stream


def _frames(
    container: av.container.InputContainer, stream: av.VideoStream, name: str
) -> Iterator[tuple[np.ndarray, float]]:
    period = 1 / float(stream.guessed_rate or stream.average_rate or 25)
    converter = VideoReformatter()
    count, start, time, end = 0, None, -period, 0.0
    damaged_at = None
    for frame in _decode(container, stream):
        if (frame is None or frame.is_corrupt) and damaged_at is None:
            damaged_at = count
        if frame is None:
            continue
        if frame.pts is None:
            time += period
        else:
            start = frame.time if start is None else start
            time = frame.time - start
        end = max(end, time + max(period, float((frame.duration or 0) * (stream.time_base or 0))))
        count += 1
        yield to_pixels(frame, converter), time
    if damaged_at is not None or not count:
        raise InputError(f"the video is damaged at frame {damaged_at or 0}; {count} frames were read", name)
    declared = _declared_seconds(container, stream, start or 0)
    if declared > end + max(0.25, 3 * period):
        raise InputError(
            f"the video is cut off after {count} frames, at {end:.1f} s of {declared:.1f} s", name
        )


def _decode(container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[av.VideoFrame | None]:
    """Frames, with None wherever there is damage."""
    try:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                yield None
            try:
                yield from stream.decode(packet)
            except av.FFmpegError:
                yield None
    except av.FFmpegError:
        yield None


def _declared_seconds(container: av.container.InputContainer, stream: av.VideoStream, start: float) -> float:
    """The length that the header promises; most containers end without complaint when they are cut."""
    kind = container.format.name
    if kind == "avi":
        return float(stream.frames * (stream.time_base or 0)) - start
    if "matroska" in kind and len(container.streams) == 1:
        return (container.duration or 0) / av.time_base - start
    if "matroska" in kind and (clock := re.fullmatch(CLOCK, stream.metadata.get("DURATION", ""))):
        return (
            3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3]) - start
        )  # the sound may last longer
    return float((stream.duration or 0) * (stream.time_base or 0)) if "mp4" in kind else 0


def to_pixels(frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
    """A decoded frame, upright, as grey or BGR, in 16 bits if it has more than 8."""
    deep = frame.format.components[0].bits > 8
    if frame.format.name in PLANAR_8_BIT and _has_no_colour(frame):
        luma = _plane(frame, 0)
        full_range = frame.color_range == FULL_RANGE or "j" in frame.format.name
        pixels = luma.copy() if full_range else cv2.LUT(luma, TO_FULL_RANGE)
    elif frame.format.name.startswith("gray"):
        pixels = converter.reformat(frame, format="gray16le" if deep else "gray").to_ndarray()
    else:
        pixels = converter.reformat(frame, format="bgr48le" if deep else "bgr24").to_ndarray()
    if pixels.shape == TWO_HALVES and _is_green(pixels[192:]) and not _is_green(pixels[:192]):
        pixels = pixels[:192]
    return np.rot90(pixels, round(frame.rotation / 90))


def _is_green(picture: np.ndarray) -> bool:
    blue, green, red = picture[::4, ::4].reshape(-1, 3).astype(np.int32).T
    return bool(np.mean(green - np.maximum(blue, red) > 20) > 0.9)


def _has_no_colour(frame: av.VideoFrame) -> bool:
    return all(np.abs(_plane(frame, index)[::8, ::8].astype(np.int16) - 128).max() < 3 for index in (1, 2))


def _plane(frame: av.VideoFrame, index: int) -> np.ndarray:
    plane = frame.planes[index]
    return np.frombuffer(memoryview(plane), np.uint8).reshape(plane.height, -1)[:, : plane.width]
