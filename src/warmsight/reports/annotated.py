"""Saving frames with their people drawn on: a picture for each image, a video for each video."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from itertools import count
from pathlib import Path

import cv2
import numpy as np

from warmsight.errors import UsageError
from warmsight.files import OutputInUse, exclusive, write_atomically
from warmsight.frames.drawings import MARK, encode_drawing, is_drawing
from warmsight.frames.reading import Frame
from warmsight.frames.sources import Source, mirrored_paths

TICKS_PER_SECOND = 90_000


class AnnotatedFiles:
    """Writes into `folder`, which mirrors the sources' own folders, so that like names do not clash.

    A job with several sources locks the folder. One with a single source locks only its own drawing, so that
    a job for each camera or file can share the folder.
    """

    def __init__(self, folder: Path, sources: Sequence[Source]) -> None:
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file; --draw takes a folder")
        self._job_lock, self._video_files = ExitStack(), ExitStack()
        self._video: VideoWriter | None = None
        if sources[0].kind == "live":
            self._locked = self._lock_new_recording(folder)
            self._paths = {sources[0].name: str(self._locked)}
        else:
            self._paths = _plan(folder, sources)
            self._locked = folder if len(sources) > 1 else Path(self._paths[sources[0].name])
            self._job_lock.enter_context(exclusive(self._locked))

    def first_missing(self, source: Source, done: int) -> int:
        """The frame to draw next, when the results hold `done`. A crash loses a video's last fragment."""
        path = Path(self._paths[source.name])
        if source.kind == "stills" or not path.exists():
            return done
        drawn = 0
        while drawn < done:
            frames = _playable_frames(_part(path, drawn))
            # A frame is drawn just before its results are written. A part with any more is an earlier job's.
            if not 0 < frames <= done + 1 - drawn:
                break
            drawn += frames
        return drawn

    def write(self, frame: Frame, picture: np.ndarray) -> None:
        path = Path(self._paths[frame.source])
        if frame.time is None:
            if frame.index:
                path = _spare(path.with_stem(f"{path.stem}.page-{frame.index:06}"))
            write_atomically(path, encode_drawing(picture, path.suffix))
            return
        if self._video is None:
            if path != self._locked:  # a job with this one source may be drawing it
                self._video_files.enter_context(exclusive(path))
            is_live = frame.dropped is not None
            path = path if is_live else _spare(_part(path, frame.index))
            self._video = self._video_files.enter_context(closing(VideoWriter(path, is_live, MARK)))
        self._video.write(picture, frame.time)

    def end_source(self) -> None:
        self._video = None
        self._video_files.close()

    def close(self) -> None:
        with self._job_lock:
            self.end_source()

    def _lock_new_recording(self, folder: Path) -> Path:
        """Named by the time, and never as another is, since a recording cannot be made again."""
        stem, copies = time.strftime("live-%Y%m%d-%H%M%S"), count(1)
        while True:
            copy = next(copies)
            path = folder / f"{stem}{f'-{copy}' if copy > 1 else ''}.mp4"
            with suppress(OutputInUse), ExitStack() as lock:
                lock.enter_context(exclusive(path))
                if not path.exists():
                    self._job_lock.push(lock.pop_all())
                    return path


def _part(video: Path, first_frame: int) -> Path:
    """A resumed job keeps what it drew before, and draws the rest into another file."""
    return video.with_stem(f"{video.stem}.from-{first_frame}") if first_frame else video


def _playable_frames(video: Path) -> int:
    """Counted by their packets, which is far quicker than decoding. A torn one is the end."""
    import av  # slow to load, and stills do without it

    frames = 0
    if is_drawing(video):
        with suppress(av.FFmpegError), av.open(f"file:{video}", format="mp4") as container:
            for packet in container.demux():
                if packet.is_corrupt or not packet.size:
                    break
                frames += 1
    return frames


def _plan(folder: Path, sources: Sequence[Source]) -> dict[str, str]:
    """An output path of its own for each source, in folders that hold no input."""
    names = dict(zip(sources, mirrored_paths(sources), strict=True))
    files = {Path(each.location): name for each, name in names.items() if Path(each.location).is_file()}
    input_folders = {parent.resolve() for parent in {file.parent for file in files}}
    input_folders |= {file.resolve().parent for file in files if file.is_symlink()}
    if input_folders & {(folder / parent).resolve() for parent in {name.parent for name in files.values()}}:
        raise UsageError(f"{folder} holds inputs of this job; give --draw a folder apart from them")
    paths, taken = {}, set()
    for source, name in names.items():
        picture_suffix = ".jpg" if name.suffix.lower() in (".jpg", ".jpeg") else ".png"
        suffix = picture_suffix if source.kind == "stills" else ".mp4"
        path, copy = folder / name.with_suffix(suffix), 1
        while str(path).casefold() in taken:
            copy += 1
            path = folder / name.with_name(f"{name.stem}-{copy}{suffix}")
        taken.add(str(path).casefold())
        paths[source.name] = str(_spare(path))
    return paths


def _spare(path: Path) -> Path:
    """`path`, if nothing is lost by writing there."""
    if path.exists() and path.stat().st_size and not is_drawing(path):
        raise UsageError(f"{path} exists and is not an earlier drawing; give --draw another folder")
    return path


class VideoWriter:
    """H.264 in MP4, each frame at its own time. Written in fragments, so that it plays after a crash too."""

    def __init__(self, path: Path, endless: bool = False, comment: str = "") -> None:
        import av  # slow to load, and stills do without it

        path.parent.mkdir(parents=True, exist_ok=True)
        # A plain index, made on closing, suits more players, but grows in memory with every frame.
        layout = "empty_moov+default_base_moof" if endless else "empty_moov+hybrid_fragmented"
        options = {"movflags": layout, "frag_duration": "500000", "flush_packets": "1"}
        self._container = av.open(f"file:{path}", "w", "mp4", options)
        self._container.metadata["comment"] = comment
        self._stream = self._container.add_stream(
            "libx264", options={"preset": "ultrafast", "tune": "zerolatency", "crf": "22", "g": "50"}
        )
        self._stream.codec_context.time_base = self._stream.time_base = Fraction(1, TICKS_PER_SECOND)
        self._stream.codec_context.thread_count = 1
        self._from_array = av.VideoFrame.from_ndarray
        self._start: float | None = None
        self._tick = -1

    def write(self, picture: np.ndarray, seconds: float) -> None:
        """Add an (H, W, 3) BGR picture."""
        height, width = picture.shape[:2]
        if height % 2 or width % 2:  # H.264 needs even sides
            picture = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        if self._start is None:
            self._start = seconds
            self._stream.codec_context.height, self._stream.codec_context.width = picture.shape[:2]
        planes: np.ndarray = cv2.cvtColor(picture, cv2.COLOR_BGR2YUV_I420)
        frame = self._from_array(planes, format="yuv420p")
        self._tick = max(round((seconds - self._start) * TICKS_PER_SECOND), self._tick + 1)
        frame.pts, frame.time_base = self._tick, Fraction(1, TICKS_PER_SECOND)
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        with self._container:
            self._container.mux(self._stream.encode())
