"""Opening a camera that is plugged into this computer."""

import sys
from contextlib import suppress

import av

from warmsight.frames.options import FrameOptions
from warmsight.frames.video import open_input

# macOS opens a camera only at one of its own rates, and FFmpeg cannot list them. A Lepton's is 9.
MACOS_RATES = ("30", "25", "60", "50", "9", "29.97", "27", "24", "20", "15", "10", "7.5", "5")


def open_camera(camera: str, options: FrameOptions) -> av.container.InputContainer:
    """A camera given by number, by device or, on Windows, as `video=NAME`."""
    mode = {"video_size": "{}x{}".format(*options.size)} if options.size else {}
    if camera.startswith("video="):
        return open_input(camera, mode, "dshow")
    if sys.platform == "darwin":
        for rate in MACOS_RATES[:-1]:
            with suppress(av.FFmpegError):
                return open_input(camera, mode | {"framerate": rate}, "avfoundation")
        return open_input(camera, mode | {"framerate": MACOS_RATES[-1]}, "avfoundation")
    if not options.describe_a_picture:
        mode["input_format"] = "gray16le"  # FFmpeg takes another format if the camera has no raw counts
    return open_input(f"/dev/video{camera}" if camera.isdecimal() else camera, mode, "v4l2")
