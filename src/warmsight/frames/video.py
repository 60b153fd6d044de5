"""Decoding video files, at full depth, with any damage named."""

import logging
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
from warmsight.frames.file_kinds import FLIR_VIDEO_SUFFIXES
from warmsight.frames.formats import flir
from warmsight.frames.formats.unread import why_unread
from warmsight.frames.halves import NO_COLOUR, ONLY_PICTURE_HALF, picture_half
from warmsight.frames.limits import MAX_PIXELS, check_size
from warmsight.frames.notices import Notices
from warmsight.frames.sources import Source
from warmsight.frames.stills import first_bytes, naming_errors

log = logging.getLogger(__name__)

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
DEFAULT_RATE = 25  # frames a second
MAX_MISSING_SECONDS, MAX_MISSING_FRAMES = 0.25, 3  # a video that ends earlier by both is cut off
PLANAR_8_BIT = {f"yuv{full}{layout}p" for full in ("", "j") for layout in (420, 422, 444)}
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
CHROMA_NOISE = 3  # levels; grey video stays nearer than this to no colour
MIN_COUNTS_TINT = 16  # levels from no colour; a grey picture's U and V are equal too
MIN_COUNTS_SHARE = 0.8  # of the pixels
COVER_PICTURE = av.stream.Disposition.attached_pic
CLOCK = r"(\d+):(\d+):(\d+\.?\d*)"
TO_FULL_RANGE = ((np.arange(256) - 16) * 255 / 219).round().clip(0, 255).astype(np.uint8)

# Every address gets the options of all protocols, as it may redirect to another.
warnings.filterwarnings("ignore", "The demuxer did not use these options", module=__name__)


def read_video(location: str, name: str) -> Iterator[tuple[np.ndarray, float]]:
    """Each frame's pixels and its time in seconds. Damage is raised after every frame that can be read."""
    if Path(location).is_file() and Path(location).stat().st_size == 0:
        raise InputError("the file is empty", name)
    if Path(location).suffix.lower() in FLIR_VIDEO_SUFFIXES:
        yield from _flir_frames(Path(location))
        return
    try:
        container = open_input(f"file:{location}", FILE_OPTIONS, timeout=None)
    except av.FFmpegError as error:
        raise InputError(UNREADABLE.format(error.strerror), name) from None
    with container:
        yield from _frames(container, video_stream(container, name), name)


def _flir_frames(path: Path) -> Iterator[tuple[np.ndarray, float]]:
    with naming_errors(path):
        if problem := why_unread(path, first_bytes(path)):  # other makers use the same suffix
            raise InputError(problem, path)
        yield from flir.read_recording(path)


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
    _name_other_tracks(container, stream, name)
    period = 1 / float(stream.guessed_rate or stream.average_rate or DEFAULT_RATE)
    converter = VideoReformatter()
    count, start, time, end = 0, None, -period, 0.0
    damaged_at = None
    for frame in _decode(container, stream):
        if (frame is None or frame.is_corrupt) and damaged_at is None:
            damaged_at = count
        if frame is None:
            continue
        if (shown_at := frame.time) is None:
            time += period
        else:
            start = shown_at if start is None else start
            time = shown_at - start
        duration = float((frame.duration or 0) * (stream.time_base or 0))
        end = max(end, time + max(period, duration))
        count += 1
        pixels = to_pixels(frame, converter)
        if count == 1 and pixels.shape[0] * pixels.shape[1] < frame.height * frame.width:
            Notices(name).say([ONLY_PICTURE_HALF])
        yield pixels, time
    if damaged_at is not None or not count:
        raise InputError(f"the video is damaged at frame {damaged_at or 0}; {count} frames were read", name)
    declared = _declared_seconds(container, stream, start or 0)
    if declared > end + max(MAX_MISSING_SECONDS, MAX_MISSING_FRAMES * period):
        raise InputError(
            f"the video is cut off after {count} frames, at {end:.1f} s of {declared:.1f} s", name
        )


def _name_other_tracks(container: av.container.InputContainer, stream: av.VideoStream, name: str) -> None:
    tracks = [each for each in container.streams.video if not each.disposition & COVER_PICTURE]
    if len(tracks) > 1:
        log.warning(
            "%s: it holds %d video tracks, and only the first (%d×%d) is read; "
            "take out the second with: ffmpeg -i FILE -map 0:v:1 -c copy second.mkv",
            *(name, len(tracks), stream.codec_context.width, stream.codec_context.height),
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
        hours, minutes, seconds = map(float, clock.groups())  # the track's own, as the sound may last longer
        return 3600 * hours + 60 * minutes + seconds - start
    return float((stream.duration or 0) * (stream.time_base or 0)) if "mp4" in kind else 0


def to_pixels(frame: av.VideoFrame, converter: VideoReformatter) -> np.ndarray:
    """A decoded frame, upright, as grey or BGR, in 16 bits if it has more than 8."""
    deep = frame.format.components[0].bits > 8
    if frame.format.name in PLANAR_8_BIT and _has_no_colour(frame):
        luma = _plane(frame, 0)
        full_range = frame.color_range == FULL_RANGE or "j" in frame.format.name
        pixels = luma.copy() if full_range else cv2.LUT(luma, TO_FULL_RANGE)
    elif frame.format.name == "yuyv422" and _holds_counts(words := _plane(frame, 0, "<u2")):
        pixels = words.copy()
    elif frame.format.name.startswith("gray"):
        pixels = converter.reformat(frame, format="gray16le" if deep else "gray").to_ndarray()
    else:
        pixels = converter.reformat(frame, format="bgr48le" if deep else "bgr24").to_ndarray()
    if rows := picture_half(pixels):
        pixels = pixels[rows] if pixels.dtype == np.uint8 else pixels[rows].astype(np.uint8)  # the low bytes
    return np.rot90(pixels, round(frame.rotation / 90))


def _holds_counts(words: np.ndarray) -> bool:
    """Whether YUYV is 16-bit counts, as Optris and InfiRay send them: its U and V are then one high byte."""
    high_bytes = (words[::8, : words.shape[1] // 2 * 2] >> 8).astype(np.int16)
    blue, red = high_bytes[:, ::2], high_bytes[:, 1::2]
    are_equal = np.abs(blue - red) <= 1
    is_tinted = np.abs(blue - NO_COLOUR) > MIN_COUNTS_TINT
    return bool(np.mean(are_equal & is_tinted) > MIN_COUNTS_SHARE)


def _has_no_colour(frame: av.VideoFrame) -> bool:
    chroma = (_plane(frame, index)[::8, ::8].astype(np.int16) for index in (1, 2))
    return all(np.abs(each - NO_COLOUR).max() < CHROMA_NOISE for each in chroma)


def _plane(frame: av.VideoFrame, index: int, dtype: str = "u1") -> np.ndarray:
    plane = frame.planes[index]
    return np.frombuffer(memoryview(plane), dtype).reshape(plane.height, -1)[:, : plane.width]
