"""The events of a `detect` job."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

from warmsight.detection.job import DetectionJob, Events
from warmsight.errors import UsageError
from warmsight.events.file_events import FileEvents
from warmsight.events.folder import LOG, locked_folder
from warmsight.events.live_folder import LiveFolder
from warmsight.events.live_page import keeping_page
from warmsight.events.page import PAGE, WAYPOINTS, write_events_page
from warmsight.events.recorder import CameraRecorder


@contextmanager
def open_events(folder: Path, job: DetectionJob) -> Iterator[Events]:
    """What `job.run` takes as its events. When the block ends, so do the visits under way."""
    input_folders = {Path(source.location).parent for source in job.sources if source.is_file}
    if folder.resolve() in {each.resolve() for each in input_folders}:
        raise UsageError(f"{folder} holds inputs of this job; give --events a folder apart from them")
    with locked_folder(folder):
        if job.is_live:
            (source,) = job.sources
            live = LiveFolder(folder)
            camera = CameraRecorder(live, source.name, job.threshold, job.zones)
            with keeping_page(live), closing(camera):
                job.sources = [replace(source, on_loss=camera.lose)]
                yield camera
        else:
            files = FileEvents(folder, job.threshold, job.zones, job.settings, job.is_resumed)
            with closing(files):
                yield files
            write_events_page(folder, len(files.done), job.errors, sorted(files.inverted), job.is_complete)


def refuse_sharing(folder: Path, out: Path | None, draw: Path | None) -> None:
    """Other outputs may lie inside the folder of events, but not in the place of its own files."""
    own = {folder.resolve(), *((folder / name).resolve() for name in (LOG, PAGE, WAYPOINTS))}
    for option, path in (("--out", out), ("--draw", draw)):
        if path and path.resolve() in own:
            raise UsageError(f"--events writes {path} itself; give {option} another name")
