"""The videos that lie beside label files."""

from contextlib import closing
from pathlib import Path

from warmsight.datasets.folder import Folder, fold, shared_depth
from warmsight.errors import InputError
from warmsight.frames.drawings import is_drawing
from warmsight.frames.file_kinds import VIDEO_SUFFIXES

MAX_FRAMES = 1_000_000


def find_videos(folder: Folder) -> list[Path]:
    files = folder.files_beside_frames
    return [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES and not is_drawing(file)]


def video_named(stem: str, videos: list[Path], label_file: Path) -> Path | None:
    """The video with this stem that lies nearest to a label file."""

    def nearness(video: Path) -> int:
        return shared_depth(video, label_file)

    named = sorted((video for video in videos if fold(video.stem) == fold(stem)), key=nearness, reverse=True)
    if len(named) > 1 and nearness(named[0]) == nearness(named[1]):
        raise InputError(f"its video could be {named[0]} or {named[1]}; move one away", label_file)
    return named[0] if named else None


def lone_video(videos: list[Path], place: Path, label_file: Path) -> Path | None:
    """The only video in the folder `place`."""
    beside = [video for video in videos if video.parent == place]
    if len(beside) > 1:
        problem = f"its video could be {beside[0].name} or {beside[1].name}; give it that video's stem"
        raise InputError(problem, label_file)
    return beside[0] if beside else None


def measure_video(video: Path) -> tuple[int, tuple[int, int]]:
    """How many frames it has, and their width and height. Only the first is decoded."""
    import av  # slow to load, and most data sets have no video

    from warmsight.frames.video import FILE_OPTIONS, open_input, read_video, video_stream

    with closing(read_video(str(video), str(video))) as frames:  # type: ignore[type-var]
        height, width = next(frames)[0].shape[:2]
    try:
        with open_input(f"file:{video}", FILE_OPTIONS, timeout=None) as container:
            packets = container.demux(video_stream(container, str(video)))
            count = sum(packet.size > 0 and not packet.is_discard for packet in packets)
    except av.FFmpegError as error:
        raise InputError(f"the video is damaged ({error.strerror})", video) from None
    check_length(count, video)
    return count, (width, height)


def check_length(frames: int, source: Path | None, what: str = "video") -> None:
    if frames > MAX_FRAMES:
        raise InputError(f"the {what} is past the limit of {MAX_FRAMES:,} frames", source)
